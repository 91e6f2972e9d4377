// Numbers, states and verdicts as people read them.
import { element, shape } from "./dom.js";

const UNKNOWN = "–";
const GROUPED = new Intl.NumberFormat("en-US");

/**
 * @param {Value | undefined} value
 * @param {string} [unit]
 */
export function formatNumber(value, unit = "", digits = 3) {
    if (value === null || value === undefined) {
        return UNKNOWN;
    }
    const rounded = Number(value.toPrecision(digits));
    const [plain, scientific] = [String(rounded), rounded.toExponential()];
    const text = (plain.length > scientific.length + 2 ? scientific : plain).replace("+", "");
    return `${text.replace(/^-/, "−")} ${unit}`.trim();
}

/** @param {number} count */
export function formatCount(count) {
    return GROUPED.format(Math.round(count) || 0);
}

/**
 * Rounded down, with more decimals near 100%, where good models differ.
 * @param {Value | undefined} fit
 */
export function formatFit(fit) {
    if (fit === null || fit === undefined) {
        return UNKNOWN;
    }
    const decimals = fit > 0.99 ? 2 : 1;
    const percent = Math.floor(fit * 10 ** (decimals + 2)) / 10 ** decimals;
    return fit < 0 ? "< 0%" : `${percent.toFixed(decimals)}%`;
}

/** @param {Status} status */
export function formatRate({ rate, silent }) {
    if (silent || !rate) {
        return silent ? "silent" : UNKNOWN;
    }
    return rate < 999.5 ? formatNumber(rate, "Hz") : formatNumber(rate / 1000, "kHz");
}

/** @param {number} seconds */
export function formatDuration(seconds) {
    /** @type {[number, string][]} */
    const units = [
        [86400, "days"],
        [3600, "h"],
        [60, "min"],
    ];
    const [size, unit] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
    return `${Math.round(seconds / size)} ${unit}`;
}

/**
 * With the date unless it is today's.
 * @param {number} unixSeconds
 */
export function formatTime(unixSeconds) {
    const time = new Date(unixSeconds * 1000);
    const today = time.toDateString() === new Date().toDateString();
    return today ? time.toLocaleTimeString() : time.toLocaleString();
}

/** @param {string} name as on the wire */
export function spoken(name) {
    return name.replaceAll("_", " ");
}

/** @param {string} state */
export function stateChip(state) {
    return element("span", `chip state-${state.replace(/\W/g, "_")}`, spoken(state));
}

const MARKS = {
    adequate: "M7 12.5l3.3 3.3L17 9",
    inadequate: "M8.3 8.3l7.4 7.4M15.7 8.3l-7.4 7.4",
    undecided: "M9 9.5a3 3 0 1 1 4.3 2.7c-.9.5-1.3 1-1.3 1.8M12 17.3v.1",
};

/**
 * Its shape tells as much as its colour.
 * @param {Verdict} verdict
 */
export function verdictMark(verdict) {
    return shape(
        "svg",
        { class: `mark ${verdict}`, viewBox: "0 0 24 24", "aria-label": verdict },
        shape("circle", { cx: 12, cy: 12, r: 12 }),
        shape("path", { d: MARKS[verdict] }),
    );
}

/** @param {Value | undefined} fit */
export function fitBar(fit) {
    const bar = element("i");
    bar.style.width = `${Math.max(0, Math.min(100, (fit ?? 0) * 100))}%`;
    return element("span", "fit", element("span", "bar", bar), element("b", {}, formatFit(fit)));
}
