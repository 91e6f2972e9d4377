// One session's views, put together. The live page and a report differ only in what feeds them.
import { Correlations } from "./correlations.js";
import { card, choices, element, refresh } from "./dom.js";
import { Plot, including, key } from "./plot.js";
import { Signals } from "./signals.js";
import { FLAGS, OUT_OF_RANGE, Trace } from "./trace.js";
import { trustPanel } from "./trust.js";
import { formatCount, formatRate, formatTime, spoken, stateChip, verdictMark } from "./words.js";

const ALARMS = [
    "plant_changed",
    "diverged",
    "drift",
    "silent",
    "gap",
    "restart",
    "uneven",
    "spike",
];
const FAULT_COUNTS = ["missing", "spikes", "gaps", "lost", "duplicates", "late", "restarts"];

/**
 * As in "speed 1–2, rack 1–3".
 * @param {Status} status
 */
function describeLags({ lags: { na, nb, nk } }) {
    /** @type {(name: string, first: number, count: number) => string[]} */
    const span = (name, first, count) =>
        count ? [`${name} ${first}${count > 1 ? `–${first + count - 1}` : ""}`] : [];
    return [
        ...Object.entries(na).flatMap(([name, count]) => span(name, 1, count)),
        ...Object.entries(nb).flatMap(([name, count]) => span(name, nk[name], count)),
    ].join(", ");
}

/**
 * @param {Status} status
 * @param {boolean} live
 */
function facts(status, live) {
    const faults = FAULT_COUNTS.filter((name) => status.counts[name])
        .map((name) => `${name} ${formatCount(status.counts[name])}`)
        .join(", ");
    return [
        ["Rate", live ? formatRate(status) : ""],
        ["Samples", formatCount(status.samples)],
        ["Model", `${status.family}, ${formatCount(status.parameters)} parameters`],
        ["Lags", describeLags(status)],
        ["Data faults", faults],
    ].map(
        ([label, text]) =>
            text &&
            element("div", {}, element("dt", {}, label), element("dd", { title: text }, text)),
    );
}

/**
 * @param {SessionEvent} event
 * @param {boolean} live
 */
function eventItem({ seq, time, kind, output, text }, live) {
    return element(
        "li",
        ALARMS.includes(kind) ? "alarm" : "",
        element(
            "div",
            {},
            element("b", {}, spoken(kind)),
            output && element("span", {}, output),
            element(
                "span",
                "note",
                `${live ? `${formatTime(time)} · ` : ""}sample ${formatCount(seq)}`,
            ),
        ),
        element("p", {}, text),
    );
}

export class SessionView {
    /**
     * @param {string} title
     * @param {Layout} layout
     * @param {{live: boolean, spans: Node, actions?: Node, trial?: Trial}} options
     */
    constructor(title, layout, options) {
        this.options = options;
        this.trace = new Trace(layout);
        /** @type {Status | undefined} */
        this.status = undefined;
        /** @type {Errors} */
        this.errors = { seq: [], rmse: [] };
        /** @type {SessionEvent[]} */
        this.events = [];
        this.output = -1;
        this.due = { signals: false, rest: false };

        const inputs = layout.columns.slice(this.trace.inputColumn(0)).slice(0, layout.inputs);
        this.outputs = Array.from(
            { length: layout.outputs },
            (_, o) => layout.columns[this.trace.outputColumns(o).measured],
        );
        this.signals = new Signals(inputs, options.spans, () => this.redraw("signals"));
        this.correlations = new Correlations(inputs, () => this.redraw("rest"));
        this.history = new Plot("RMS error against samples", 52);
        this.state = element("div");
        this.tabs = element("div", "tabs");
        this.trust = element("div", "verdict");
        this.historyKeys = element("div", "legend");
        this.facts = element("dl", "facts");
        this.eventList = element("ol");
        this.root = element(
            "main",
            "session",
            element(
                "div",
                "heading",
                element("h1", {}, title),
                this.state,
                this.facts,
                options.actions,
            ),
            this.tabs,
            this.trust,
            this.signals.root,
            element(
                "div",
                "side",
                card("history", ["Error history", this.historyKeys], this.history.root),
                card("events", ["Events"], this.eventList),
            ),
            this.correlations.root,
        );
    }

    /**
     * Call it after changing `trace`, or else `status`, `errors` or `events`. Drawing waits for the
     * next frame, so a hidden page or a slow screen builds up no work.
     * @param {"signals" | "rest"} part
     */
    redraw(part) {
        if (!this.due.signals && !this.due.rest) {
            requestAnimationFrame(() => this.draw());
        }
        this.due[part] = true;
    }

    draw() {
        const { status, due } = this;
        this.due = { signals: false, rest: false };
        if (!status) {
            return;
        }
        if (this.output < 0) {
            this.output = this.outputs.findIndex(
                (o) => status.outputs[o].verdict === status.verdict,
            );
        }
        this.signals.draw(this.trace, status, this.output);
        if (due.rest) {
            this.drawStatus(status);
            this.drawHistory();
        }
    }

    /** @param {Status} status */
    drawStatus(status) {
        const { live, trial } = this.options;
        const name = this.outputs[this.output];
        const outside = live && Boolean(Number(this.trace.high.at(-1)?.[FLAGS]) & OUT_OF_RANGE);
        const labels = this.outputs.map((o) => [verdictMark(status.outputs[o].verdict), o]);
        refresh(this.state, live && stateChip(status.state));
        refresh(this.facts, ...facts(status, live));
        refresh(
            this.tabs,
            labels.length > 1 &&
                choices(labels, this.output, (output) => {
                    this.output = output;
                    this.redraw("rest");
                }),
        );
        refresh(this.trust, trustPanel(status, name, outside, trial?.outputs[name].simulation));
        refresh(this.eventList, ...this.events.map((event) => eventItem(event, live)).reverse());
        this.correlations.draw(status.outputs[name]);
    }

    drawHistory() {
        const { seq, rmse } = this.errors;
        const changes = this.events.filter(({ kind }) => kind === "plant_changed");
        const low = rmse[this.output] ?? [];
        const usual = this.status?.outputs[this.outputs[this.output]].rmse ?? NaN;
        refresh(
            this.historyKeys,
            changes.length > 0 && key("gap", "plant changed"),
            key("predicted", "RMS"),
        );
        this.history.draw({
            x: [seq[0] ?? 0, seq.at(-1) ?? 1],
            log: true,
            layers: [
                { name: "gap", form: "rules", x: changes.map((event) => event.seq) },
                { name: "predicted", x: seq, low },
                // Or the scale would blow a steady error's flutter up.
                including(...(low.length ? [usual / 2, usual * 2] : [])),
            ],
        });
    }
}
