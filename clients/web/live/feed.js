// Keeps a scene's latest results and events coming.
import { pointsAcross } from "../data/explorer.js";
import { firstSeq, indexAt, overlay, pointsOf } from "../data/trace.js";
import { mergeEvents } from "../views/events.js";
import { Refusal, rest } from "./api.js";
import { Past } from "./past.js";

/** The feed's span while the whole history is shown. */
const LONGEST_SPAN = 1e4;
const POINTS_KEPT = 6000;
const LOOK_MS = 100;

export class Feed {
    /**
     * @param {import("./api.js").Api} api
     * @param {import("../views/session.js").Scene} scene
     * @param {(event: SessionEvent) => void} onEvent
     */
    constructor(api, scene, onEvent) {
        this.api = api;
        this.scene = scene;
        this.onEvent = onEvent;
    }

    /** Zero in a hidden tab: a browser allows six connections, so those must not each hold one. */
    get span() {
        const { span } = this.scene.explorer;
        return document.hidden ? 0 : span < Infinity ? span : LONGEST_SPAN;
    }

    /**
     * Throws if the connection is lost.
     * @param {AbortSignal} signal
     * @param {() => void} connected
     */
    async follow(signal, connected) {
        const { explorer, status } = this.scene;
        // The first plots need not wait for the feed to say where it starts.
        if (explorer.isStarting && status && this.span) {
            this.start(status, this.span, signal);
        }
        while (!signal.aborted) {
            const { span } = this;
            const link = new AbortController();
            const either = AbortSignal.any([signal, link.signal]);
            const watch = async () => {
                while (!either.aborted && this.span === span) {
                    await rest(LOOK_MS, either);
                }
            };
            const reading = span ? [this.subscribe(span, either, connected)] : [];
            await Promise.race([watch(), ...reading]).finally(() => link.abort());
        }
    }

    /**
     * @param {number} span
     * @param {AbortSignal} signal
     * @param {() => void} connected
     */
    subscribe(span, signal, connected) {
        const { scene } = this;
        const query = {
            session: scene.title,
            topics: "predictions,events",
            span: String(span),
            points: String(pointsAcross()),
        };
        return this.api.follow(query, signal, (kind, data) => {
            if (kind === "layout") {
                this.start(data, span, signal);
                connected();
            } else if (kind === "envelope") {
                this.extend(pointsOf(data));
            } else if (kind === "events" && data.kind === "deleted") {
                throw new Refusal({ code: "not_found", message: "This session has been deleted." });
            } else if (kind === "events") {
                scene.events = mergeEvents(scene.events, [data]);
                this.onEvent(data);
            }
        });
    }

    /** @param {import("../data/trace.js").Point[]} points the first may have come before */
    extend(points) {
        const { explorer } = this.scene;
        if (points.length) {
            const end = indexAt(explorer.tail, firstSeq(points[0]));
            const start = Math.max(0, end + points.length - POINTS_KEPT);
            explorer.tail = explorer.tail.slice(start, end).concat(points);
        }
        if (!explorer.held) {
            this.scene.redraw("plots");
        }
    }

    /**
     * The feed starts at the present, and the store gives what came before.
     * @param {{seq: number}} present
     * @param {number} span
     * @param {AbortSignal} signal
     */
    async start({ seq }, span, signal) {
        const { scene } = this;
        const { explorer, title } = scene;
        // After a crash or a restored backup, later numbers will be used again.
        explorer.tail = explorer.tail.slice(0, indexAt(explorer.tail, seq));
        scene.events = scene.events.filter((event) => event.seq <= seq);
        try {
            const [{ events }, earlier] = await Promise.all([
                this.api.call("events", { session: title }, signal),
                explorer.source instanceof Past && seq > 0
                    ? explorer.source.read([Math.max(0, seq - span), seq - 1], 2 * pointsAcross())
                    : [],
            ]);
            scene.events = mergeEvents(scene.events, events);
            explorer.tail = signal.aborted ? explorer.tail : overlay(explorer.tail, earlier);
        } catch (error) {
            explorer.problem = error instanceof Refusal ? error.message : "";
        }
        explorer.isStarting = false;
        scene.redraw("all");
    }
}
