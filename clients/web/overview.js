// All sessions at a glance, those in trouble first.
import { rest } from "./api.js";
import { element, refresh } from "./dom.js";
import { fitBar, formatCount, formatNumber, formatRate, stateChip, verdictMark } from "./words.js";

const ROWS_SHOWN = 200;
/** @type {Verdict[]} */
const WORST_FIRST = ["inadequate", "undecided", "adequate"];
const VERDICT_LABELS = { inadequate: "Inadequate", undecided: "Not proven", adequate: "Adequate" };
const COLUMNS = [
    "Verdict",
    "Session",
    "State",
    "Rate",
    "Samples",
    "Output",
    "Fit, 1 step ahead",
    "Last value held",
    "RMS error",
];

/** @param {Status} status */
function sessionCells(status) {
    const outputs = Object.entries(status.outputs);
    const [[name, worst]] = outputs.sort(
        ([, a], [, b]) =>
            WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict) ||
            (a.fit ?? 0) - (b.fit ?? 0),
    );
    const href = `#${new URLSearchParams({ session: status.session })}`;
    return [
        element(
            "span",
            `tag ${status.verdict}`,
            verdictMark(status.verdict),
            VERDICT_LABELS[status.verdict],
        ),
        element("a", { href }, status.session),
        stateChip(status.state),
        element("span", status.silent ? "chip silent" : "", formatRate(status)),
        formatCount(status.samples),
        outputs.length > 1 ? `${name} (worst of ${outputs.length})` : name,
        fitBar(worst.fit),
        fitBar(worst.last_value?.fit),
        formatNumber(worst.rmse, worst.unit),
    ];
}

export class Overview {
    /** @param {import("./api.js").Api} api */
    constructor(api) {
        this.api = api;
        /** @type {Status[]} */
        this.sessions = [];
        this.tallies = element("div", "tallies");
        this.filter = element("input", {
            type: "search",
            placeholder: "Filter by name",
            ariaLabel: "Filter by name",
            oninput: () => this.draw(),
        });
        this.rows = element("tbody");
        this.footnote = element("p", "footnote");
        this.root = element(
            "main",
            "overview",
            element("div", "heading", element("h1", {}, "Sessions"), this.filter),
            this.tallies,
            element(
                "section",
                "card",
                element(
                    "table",
                    {},
                    element(
                        "thead",
                        {},
                        element("tr", {}, ...COLUMNS.map((title) => element("th", {}, title))),
                    ),
                    this.rows,
                ),
                this.footnote,
            ),
        );
    }

    /**
     * @param {AbortSignal} signal
     * @param {() => void} connected
     */
    async follow(signal, connected) {
        while (!signal.aborted) {
            const start = performance.now();
            this.sessions = (await this.api.call("list")).sessions;
            this.draw();
            connected();
            // A long list is asked for less often, so that watching costs the daemon little.
            await rest(Math.min(30000, Math.max(1000, 20 * (performance.now() - start))), signal);
            while (document.hidden && !signal.aborted) {
                await rest(250, signal);
            }
        }
    }

    draw() {
        const groups = WORST_FIRST.map((verdict) =>
            this.sessions.filter((s) => s.verdict === verdict),
        );
        const silent = this.sessions.filter((status) => status.silent).length;
        /** @type {(name: string, count: number, label: string, mark?: Node) => Node} */
        const tally = (name, count, label, mark) =>
            element(
                "div",
                `card ${count ? name : "none"}`,
                element("b", {}, formatCount(count)),
                element("span", "tag", mark, label),
            );
        refresh(
            this.tallies,
            ...WORST_FIRST.map((verdict, i) =>
                tally(verdict, groups[i].length, VERDICT_LABELS[verdict], verdictMark(verdict)),
            ),
            tally("undecided", silent, "Silent rigs"),
        );

        const wanted = this.filter.value.trim().toLowerCase();
        const matching = groups
            .flat()
            .filter(({ session }) => session.toLowerCase().includes(wanted));
        const shown = matching.slice(0, ROWS_SHOWN);
        while (this.rows.rows.length > shown.length) {
            this.rows.deleteRow(-1);
        }
        // Cell by cell, so that a link is not replaced under the pointer.
        shown.forEach((status, i) => {
            const row = this.rows.rows[i] ?? this.rows.insertRow();
            sessionCells(status).forEach((cell, j) =>
                refresh(row.cells[j] ?? row.insertCell(), cell),
            );
        });
        refresh(
            this.footnote,
            this.sessions.length
                ? shown.length < this.sessions.length &&
                      `Showing ${formatCount(shown.length)} of ${formatCount(this.sessions.length)} sessions.`
                : "No sessions yet. One appears here as soon as a rig or narxctl opens it.",
        );
    }
}
