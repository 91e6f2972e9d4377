// All sessions at a glance, those in trouble first.
import { element, refresh, table } from "../dom.js";
import { amendPlace, linkTo, readPlace } from "../place.js";
import { lastSample, troublesOf } from "../views/trouble.js";
import {
    fitBar,
    formatCount,
    formatNumber,
    formatRate,
    stateChip,
    verdictMark,
} from "../format.js";
import { repeat } from "./api.js";

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {number} group its index in GROUPS
 * @property {string} label
 * @property {string[]} remarks
 * @property {Status} [status]
 */

const ROWS_SHOWN = 200;
const [REFRESH_MS, REST_RATIO] = [1000, 20];
/** @type {[Parameters<typeof verdictMark>[0], string][]} In the order of the list. */
const GROUPS = [
    ["alarm", "Alarms"],
    ["alarm", "Set aside"],
    ["doubtful", "Silent or recovering"],
    ["inadequate", "Inadequate"],
    ["undecided", "Not proven"],
    ["adequate", "Adequate"],
];
const [ALARMED, ASIDE, QUIET] = [0, 1, 2];
const COLUMNS = [
    "Standing",
    "Session",
    "State",
    "Rate",
    "Samples",
    "Output",
    "Fit, one step ahead",
    "The last value",
    "RMSE",
];

let lastFilter = "";

/** Back to the list, as it was left. */
export function overviewLink() {
    return linkTo(lastFilter ? { filter: lastFilter } : {});
}

/**
 * Without case or accents, so that "pruf" finds "Prüfstand".
 * @param {string} text
 */
function plain(text) {
    return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");
}

/** @param {Verdict} verdict */
function groupOf(verdict) {
    return GROUPS.findIndex(([mark]) => mark === verdict);
}

/**
 * @param {Listing} listing
 * @returns {Entry[]}
 */
function entriesOf({ sessions, unavailable = [] }) {
    const now = Date.now() / 1000;
    const served = sessions.map((status) => {
        const troubles = troublesOf(status, now);
        const [worst] = troubles;
        const group = worst ? (worst.alarm ? ALARMED : QUIET) : groupOf(status.verdict);
        const label = worst?.label ?? GROUPS[group][1];
        return { name: status.session, group, label, remarks: troubles.map((t) => t.text), status };
    });
    const aside = unavailable.map(({ session, reason }) => ({
        name: session,
        group: ASIDE,
        label: "Set aside",
        remarks: [reason],
    }));
    return [...aside, ...served].sort((a, b) => a.group - b.group);
}

/** @param {Status} status */
function figureCells(status) {
    const outputs = Object.entries(status.outputs);
    const [[name, worst]] = outputs.sort(
        ([, a], [, b]) => groupOf(a.verdict) - groupOf(b.verdict) || (a.fit ?? 0) - (b.fit ?? 0),
    );
    const last = lastSample(status, Date.now() / 1000).split(", ")[1];
    return [
        stateChip(status.state),
        status.rate ? formatRate(status) : last && `last ${last}`,
        formatCount(status.samples),
        outputs.length > 1 ? `${name} (worst of ${outputs.length})` : name,
        fitBar(worst.fit),
        fitBar(worst.last_value?.fit),
        formatNumber(worst.rmse, worst.unit),
    ];
}

/** @param {Entry} entry */
function cellsOf({ name, group, label, remarks, status }) {
    const [mark] = GROUPS[group];
    return [
        element("span", `tag ${mark}`, verdictMark(mark), label),
        element(
            "div",
            {},
            element("a", { href: linkTo({ session: name }) }, name),
            ...remarks.map((text) => element("p", "note", text)),
        ),
        ...(status ? figureCells(status) : COLUMNS.slice(2).map(() => "")),
    ];
}

export class Overview {
    /** @param {import("./api.js").Api} api */
    constructor(api) {
        this.api = api;
        /** @type {Entry[]} */
        this.entries = [];
        this.tallies = element("div", "tallies");
        this.filter = element("input", {
            type: "search",
            placeholder: "Filter by name",
            ariaLabel: "Filter by name",
            value: (lastFilter = readPlace().get("filter") ?? ""),
            oninput: () => {
                amendPlace({ filter: (lastFilter = this.filter.value) });
                this.draw();
            },
        });
        const list = table([COLUMNS], []);
        this.rows = list.tBodies[0];
        this.footnote = element("p", "footnote");
        this.root = element(
            "main",
            "overview",
            element("div", "heading", element("h1", {}, "Sessions"), this.filter),
            this.tallies,
            element("section", "card", list, this.footnote),
        );
    }

    /** @param {() => void} connected */
    follow(connected) {
        const { api } = this;
        const update = async () => {
            if (!document.hidden || !this.entries.length) {
                this.entries = entriesOf(await api.probe("list"));
                this.draw();
                connected();
            }
        };
        // A long list is asked for less often, so that watching costs the daemon little.
        return repeat(update, REFRESH_MS, REST_RATIO, api.signal);
    }

    drawTallies() {
        const tallies = GROUPS.map(([mark, label], group) => {
            const count = this.entries.filter((entry) => entry.group === group).length;
            return (
                (count > 0 || group !== ASIDE) &&
                element(
                    "div",
                    `card ${count ? mark : "none"}`,
                    element("b", {}, formatCount(count)),
                    element("span", "tag", verdictMark(mark), label),
                )
            );
        });
        refresh(this.tallies, ...tallies);
    }

    draw() {
        const { entries, rows } = this;
        const wanted = plain(this.filter.value.trim());
        const shown = entries
            .filter(({ name }) => plain(name).includes(wanted))
            .slice(0, ROWS_SHOWN);
        this.drawTallies();
        while (rows.rows.length > shown.length) {
            rows.deleteRow(-1);
        }
        // Cell by cell, so that a link is not replaced under the pointer.
        shown.forEach((entry, i) => {
            const row = rows.rows[i] ?? rows.insertRow();
            cellsOf(entry).forEach((content, j) => {
                const cell = row.cells[j] ?? row.insertCell();
                cell.dataset.title = COLUMNS[j];
                refresh(cell, content);
            });
        });
        refresh(
            this.footnote,
            entries.length
                ? shown.length < entries.length &&
                      `Showing ${formatCount(shown.length)} of ${formatCount(entries.length)} sessions.`
                : "No sessions yet. One appears here as soon as a rig or narxctl opens it.",
        );
    }
}
