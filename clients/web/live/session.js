// One session, live: keeps its views fed.
import { Columns } from "../data/columns.js";
import { Explorer } from "../data/explorer.js";
import { lastSeq, overlay, within } from "../data/trace.js";
import { element, fill } from "../dom.js";
import { offerPrinting } from "../report/paper.js";
import { mergeEvents } from "../views/events.js";
import { Scene, SessionView } from "../views/session.js";
import { SPANS } from "../views/toolbar.js";
import { troubleCard, troublesOf } from "../views/trouble.js";
import { Actions } from "./actions.js";
import { Refusal, repeat, rest } from "./api.js";
import { Feed } from "./feed.js";
import { Past } from "./past.js";
import { reportQuestion } from "./report.js";
import { WhatIf } from "./whatif.js";

/** How often each is asked for at most, and how many times its cost the page rests between. */
const PACES = { status: [700, 5], whole: [1000, 8], response: [250, 30] };
const RESPONSE_AGE_MS = 10000;
const WAITING_MS = 1000;

/**
 * A refusal is left for the page to show in its place, while a lost daemon ends the visit.
 * @param {unknown} error
 */
function reasonFor(error) {
    if (error instanceof Refusal && error.code !== "denied") {
        return error.message;
    }
    throw error;
}

export class LiveSession {
    /**
     * @param {import("./api.js").Api} api
     * @param {string} session
     * @param {{access: string, store: boolean, version: string}} hello
     */
    constructor(api, session, hello) {
        this.api = api;
        this.session = session;
        this.hello = hello;
        this.mayWrite = hello.access === "write";
        this.actions = new Actions(api, session, () => this.updateStatus().catch(() => {}));
        this.root = element("div", "page");
        /** @type {Scene | undefined} */
        this.scene = undefined;
        this.printing = new AbortController();
        /** The session's seq, and the time, when the response was last asked for. */
        this.responded = { seq: -1, at: -Infinity };
    }

    /**
     * Returns once the visit ends, and throws if the daemon or the session is lost.
     * @param {() => void} connected
     */
    async follow(connected) {
        const status = await this.awaitService(connected);
        const scene = this.sceneFor(await this.api.call("open", { session: this.session }), status);
        this.showStatus(scene, status);
        const link = new AbortController();
        const signal = AbortSignal.any([this.api.signal, link.signal]);
        const feed = new Feed(this.api, scene, () => {
            this.responded.seq = -1;
            scene.redraw("all");
        });
        /** @type {(work: () => Promise<unknown>, pace: number[]) => Promise<void>} */
        const keep = (work, [leastMs, restRatio]) => repeat(work, leastMs, restRatio, signal);
        await Promise.all([
            feed.follow(signal, connected),
            keep(() => this.updateWhole(scene), PACES.whole),
            keep(() => this.updateStatus(), PACES.status),
            // It can take half a second, and the plots would wait behind it.
            keep(
                async () => scene.explorer.isStarting || this.updateResponse(scene),
                PACES.response,
            ),
            this.findLiveSettings(scene),
        ]).finally(() => link.abort());
    }

    /**
     * The list answers at once, also for a session that is busy, recovering or set aside.
     * @param {() => void} connected
     */
    async awaitService(connected) {
        const { api, session } = this;
        for (let shown = ""; ; await rest(WAITING_MS, api.signal)) {
            /** @type {Listing} */
            const { sessions, unavailable = [] } = await api.probe("list", { session });
            const status = sessions.find((each) => each.session === session);
            const aside = unavailable.find((each) => each.session === session);
            if (status && !status.replaying) {
                return status;
            }
            /** @type {import("../views/trouble.js").Trouble | undefined} */
            const trouble = aside
                ? { kind: "alarm", label: "Set aside", text: aside.reason }
                : status && troublesOf({ ...status, alarms: [] }, NaN)[0];
            if (!trouble) {
                throw new Refusal({
                    code: "not_found",
                    message: `There is no session ${session}.`,
                });
            }
            if (shown !== trouble.text) {
                const mend = this.actions.button("Roll back", () => this.actions.rollBack());
                const card = troubleCard(trouble, aside && this.mayWrite && mend);
                fill(this.root, element("main", {}, element("h1", {}, session), card));
                [shown, this.scene] = [trouble.text, undefined];
            }
            connected();
        }
    }

    /**
     * @param {Layout} layout
     * @param {Status} status
     */
    sceneFor(layout, status) {
        const { api, session, actions, mayWrite } = this;
        if (this.scene && String(this.scene.columns.names) === String(layout.columns)) {
            return this.scene;
        }
        /** @type {(range: Interval) => import("../data/trace.js").Point[]} */
        const seen = (range) => within(overlay(explorer.fine, explorer.tail), range);
        const past = new Past(api, session, layout, (events) => {
            const count = scene.events.length;
            scene.events = mergeEvents(scene.events, events);
            scene.redraw(scene.events.length === count ? "view" : "all");
        });
        /** @type {Explorer} */
        const explorer = new Explorer(this.hello.store ? past : { read: seen, detail: seen }, true);
        // At first, a second's samples at least, so that the eye can follow them.
        explorer.span =
            SPANS.find((span) => span >= Math.min(1e6, 0.9 * (status.rate ?? 0))) ?? 1e6;
        const scene = new Scene(session, new Columns(layout), explorer);
        const report = actions.button("Report", () => actions.ask(reportQuestion(this, scene)));
        const accept = () => actions.run(() => actions.accept(scene.status?.alarms ?? []));
        const view = new SessionView(scene, {
            actions: element("div", "actions", ...(mayWrite ? actions.buttons : []), report),
            accept: mayWrite ? accept : undefined,
            whatIf: new WhatIf(api, scene),
        });
        this.printing.abort();
        this.printing = new AbortController();
        offerPrinting(scene, AbortSignal.any([api.signal, this.printing.signal]));
        fill(this.root, view.root);
        return (this.scene = scene);
    }

    /**
     * @param {Scene} scene
     * @param {Status} status
     */
    showStatus(scene, status) {
        const [before, now] = [scene.status, status].map((each) =>
            JSON.stringify({ ...each, idle_s: 0 }),
        );
        scene.status = status;
        scene.takenAt = Date.now() / 1000;
        scene.redraw(before === now ? "words" : "all");
        this.actions.show(status);
        const [trouble] = troublesOf(status, NaN);
        document.title = `${this.session}: ${trouble?.label ?? status.verdict} · narxd`;
    }

    /** A hidden tab needs only what its title shows. */
    async updateStatus() {
        const { scene, session } = this;
        const status = await this.api.call("status", { session, brief: document.hidden });
        if (scene) {
            this.showStatus(scene, status);
        }
    }

    /** @param {Scene} scene */
    async updateWhole(scene) {
        const { explorer } = scene;
        const last = explorer.whole.at(-1);
        const isCurrent = last && lastSeq(last) + 1 === scene.status?.seq;
        if (explorer.source instanceof Past && !isCurrent && !document.hidden) {
            const whole = await explorer.source.whole().catch(reasonFor);
            if (typeof whole !== "string" && (whole.length || last)) {
                explorer.whole = whole;
                scene.redraw("all");
            }
        }
    }

    /** @returns {Promise<PlantResponse | string | undefined>} */
    async askResponse() {
        const { session, scene } = this;
        return scene?.columns.inputs.length
            ? this.api.call("response", { session }).catch(reasonFor)
            : undefined;
    }

    /** @param {Scene} scene */
    async updateResponse(scene) {
        const [seq, at] = [scene.status?.seq ?? 0, performance.now()];
        const isOld =
            at - this.responded.at > RESPONSE_AGE_MS || typeof scene.response !== "object";
        if (!document.hidden && seq !== this.responded.seq && (isOld || this.responded.seq < 0)) {
            this.responded = { seq, at };
            scene.response ??= "Working it out";
            scene.response = await this.askResponse();
            scene.redraw("all");
        }
    }

    /** @param {Scene} scene */
    async findLiveSettings(scene) {
        /** @type {{settings: {name: string, live: boolean}[]}} */
        const { settings } = await this.api.call("describe");
        scene.liveSettings = new Set(settings.filter(({ live }) => live).map(({ name }) => name));
    }
}
