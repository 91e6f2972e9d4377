// One session, live: keeps its views fed.
import { Actions } from "./actions.js";
import { Refusal, rest } from "./api.js";
import { button, choices, element, fill } from "./dom.js";
import { Trace } from "./trace.js";
import { SessionView } from "./view.js";

const SPANS = [300, 1e3, 1e4, 1e5, 1e6];
const SPAN_LABELS = [["300"], ["1k"], ["10k"], ["100k"], ["1M"]];
/** The daemon works past results out again, so few are asked for. */
const MOST_PAST_RESULTS = 10000;
const EVENTS_KEPT = 200;
const ERRORS_KEPT = 1000;
const QUIET_MS = 2000;

/**
 * The earlier history up to where the later one starts, with a break where neither reaches.
 * @param {Errors} earlier
 * @param {Errors} later
 * @returns {Errors}
 */
function joinErrors(earlier, later) {
    const end = earlier.seq.filter((seq) => !(seq >= later.seq[0])).length;
    const start = Math.max(0, end - ERRORS_KEPT);
    const gap = end > 0 && end === earlier.seq.length ? [earlier.seq[end - 1]] : [];
    return {
        seq: [...earlier.seq.slice(start, end), ...gap, ...later.seq],
        rmse: later.rmse.map((values, output) => [
            ...(earlier.rmse[output] ?? []).slice(start, end),
            ...gap.map(() => null),
            ...values,
        ]),
    };
}

export class LiveSession {
    /**
     * @param {import("./api.js").Api} api
     * @param {string} session
     * @param {boolean} mayWrite
     */
    constructor(api, session, mayWrite) {
        this.api = api;
        this.session = session;
        this.actions = mayWrite ? new Actions(api, session) : undefined;
        this.root = element("div", "page");
        this.spans = element("div", "spans");
        this.span = 0;
        this.testedAt = 0;
        /** @type {Errors} From before the present feed. */
        this.earlierErrors = { seq: [], rmse: [] };
        this.feed = new AbortController();
        /** @type {SessionView | undefined} */
        this.view = undefined;
        /** @type {Trace | undefined} It runs on while the view's is paused. */
        this.trace = undefined;
    }

    /**
     * @param {AbortSignal} signal
     * @param {() => void} connected
     */
    async follow(signal, connected) {
        const polling = new AbortController();
        // A browser allows six connections, so tabs that nobody sees must not each hold one.
        signal.onabort = document.onvisibilitychange = () => this.feed.abort();
        this.pollWhileQuiet(polling.signal);
        try {
            while (!signal.aborted) {
                this.feed = new AbortController();
                await (document.hidden
                    ? rest(QUIET_MS, this.feed.signal)
                    : this.subscribe(this.feed.signal, connected));
            }
        } finally {
            polling.abort();
        }
    }

    /**
     * @param {AbortSignal} signal
     * @param {() => void} connected
     */
    async subscribe(signal, connected) {
        const { api, session } = this;
        /** @type {[Status, {events: SessionEvent[]}]} */
        const [status, { events }] = await Promise.all([
            api.call("status", { session }),
            api.call("events", { session }),
        ]);
        // At first, a second's samples at least, so that the eye can follow them.
        this.span ||= SPANS.find((span) => span >= (status.rate ?? 0) * 0.9) ?? 1e6;
        const query = {
            session,
            span: String(this.span),
            points: String(Math.max(300, Math.min(2000, Math.round(innerWidth * 0.7)))),
            from: String(Math.max(0, status.seq - MOST_PAST_RESULTS)),
            interval_ms: "500",
        };
        await api.follow(query, signal, (kind, data) => {
            if (kind === "layout") {
                this.start(data, status, events);
                connected();
            }
            this.receive(kind, data);
        });
    }

    /**
     * The feed says nothing of a session that gets no samples, yet its rate and silence move on.
     * A hidden tab has no feed, and still shows the verdict in its title.
     * @param {AbortSignal} signal
     */
    async pollWhileQuiet(signal) {
        while (!signal.aborted) {
            await rest(QUIET_MS / 2, signal);
            const { session, testedAt } = this;
            const quiet = performance.now() - testedAt > QUIET_MS && !signal.aborted;
            const status = quiet && (await this.api.call("status", { session }).catch(() => null));
            if (status && !signal.aborted && testedAt === this.testedAt) {
                this.receive("tests", { status });
            }
        }
    }

    /**
     * @param {Layout} layout
     * @param {Status} status
     * @param {SessionEvent[]} events
     */
    start(layout, status, events) {
        if (JSON.stringify(layout.columns) !== JSON.stringify(this.trace?.layout.columns)) {
            this.view = new SessionView(this.session, layout, {
                live: true,
                spans: this.spans,
                actions: this.actions?.root,
            });
            fill(this.root, this.view.root);
        }
        this.trace = new Trace(layout, this.span);
        this.earlierErrors = this.view?.errors ?? this.earlierErrors;
        Object.assign(this.view ?? {}, { events });
        this.setPaused(false);
        this.receive("tests", { status });
    }

    /** @param {boolean} paused */
    setPaused(paused) {
        const { view, trace } = this;
        if (view && trace) {
            view.trace = paused ? Object.assign(new Trace(trace.layout), trace) : trace;
            view.redraw("signals");
        }
        const pause = button(paused ? "Follow" : "Pause", () => this.setPaused(!paused));
        pause.ariaPressed = String(paused);
        fill(
            this.spans,
            choices(SPAN_LABELS, SPANS.indexOf(this.span), (index) => {
                this.span = SPANS[index];
                this.feed.abort();
            }),
            pause,
        );
    }

    /**
     * @param {string} kind
     * @param {any} data
     */
    receive(kind, data) {
        const { view } = this;
        if (!view) {
            return;
        }
        if (kind === "envelope") {
            this.trace?.add(data);
        } else if (kind === "errors") {
            view.errors = joinErrors(this.earlierErrors, data);
        } else if (kind === "tests") {
            view.status = data.status;
            this.testedAt = performance.now();
            this.actions?.show(data.status.state);
            document.title = `${this.session}: ${data.status.verdict} · narxd`;
        } else if (kind === "events" && data.kind === "deleted") {
            throw new Refusal({ code: "not_found", message: "This session has been deleted." });
        } else if (kind === "events") {
            const isNew = !view.events.some(
                ({ seq, time, text }) =>
                    seq === data.seq && time === data.time && text === data.text,
            );
            view.events = isNew ? [...view.events, data].slice(-EVENTS_KEPT) : view.events;
        }
        view.redraw(kind === "envelope" ? "signals" : "rest");
    }
}
