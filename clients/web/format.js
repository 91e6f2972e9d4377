// Numbers, states and verdicts as people read them.
import { element, shape } from "./dom.js";

const UNKNOWN = "–";
const GROUPED = new Intl.NumberFormat("en-US");

/**
 * @param {Value | undefined} value
 * @returns {value is number}
 */
export function isKnown(value) {
    return Number.isFinite(value);
}

/**
 * @param {number} value
 * @param {number} digits
 */
function rounded(value, digits) {
    const kept = Number(value.toPrecision(Math.max(1, Math.min(17, digits))));
    const isPlain = kept === 0 || (Math.abs(kept) >= 1e-4 && Math.abs(kept) < 1e13);
    const [whole, fraction] = String(kept).split(".");
    const text = isPlain
        ? whole.replace(/\B(?=(\d{3})+$)/g, Math.abs(kept) < 1e4 ? "" : ",") +
          (fraction ? `.${fraction}` : "")
        : kept.toExponential().replace("+", "");
    return text.replace(/^-/, "−");
}

/**
 * A figure, with the digits that narxctl gives it.
 * @param {Value | undefined} value
 */
export function formatNumber(value, unit = "", digits = 4) {
    if (!isKnown(value)) {
        return UNKNOWN;
    }
    const isWhole = Math.abs(value) >= 10 ** (digits - 1) && Math.abs(value) < 1e9;
    return `${isWhole ? rounded(Math.round(value), 9) : rounded(value, digits)} ${unit}`.trim();
}

/**
 * A value of a signal. One that a sensor gave in few digits keeps them all, and any other gets
 * enough to tell apart a thousandth of `width`.
 * @param {Value | undefined} value
 * @param {number} width of the scale that it is drawn on
 */
export function formatValue(value, width) {
    if (!isKnown(value)) {
        return UNKNOWN;
    }
    const needed = 4 + Math.floor(Math.log10(Math.abs(value) / width || 1));
    const isShort = Number(value.toPrecision(10)) === value;
    return rounded(value, isShort ? 10 : Math.max(5, Math.min(15, needed + 1)));
}

/**
 * A multiple of `step`, without rounding errors in its last digits.
 * @param {number} value
 * @param {number} step
 */
export function formatTick(value, step) {
    const size = Math.abs(value) / step;
    return size < 1e-3 ? "0" : rounded(value, 3 + Math.floor(Math.log10(size)));
}

/** @param {number} count */
export function formatCount(count) {
    return GROUPED.format(Math.round(count) || 0);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * As narxctl prints it: with more decimals near 100%, where good models differ.
 * @param {Value | undefined} fit
 */
export function formatFit(fit) {
    if (!isKnown(fit)) {
        return UNKNOWN;
    }
    const text = fit < -9.99 ? "<-999" : (100 * fit).toFixed(fit > 0.99 && fit < 1 ? 2 : 1);
    return `${text.replace("-", "−")}%`;
}

/**
 * The unit, unless the channel's name already ends with it.
 * @param {string} name
 * @param {string} unit
 */
export function unitBeside(name, unit) {
    const endings = [`(${unit})`, `[${unit}]`, ` ${unit}`, `_${unit}`, `/${unit}`];
    return endings.some((ending) => name.endsWith(ending)) ? "" : unit;
}

/**
 * Words as a shell takes them, whatever they hold.
 * @param {string[]} words
 */
export function commandLine(words) {
    return words
        .map((word) =>
            /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`,
        )
        .join(" ");
}

/** @param {Status} status */
export function formatRate({ rate, silent }) {
    if (silent || !rate) {
        return silent ? "silent" : UNKNOWN;
    }
    return rate < 999.5 ? formatNumber(rate, "Hz", 3) : formatNumber(rate / 1000, "kHz", 3);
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
 * The local date and time of day, as in ["2026-03-01", "14:03:21.250"].
 * @param {number} unixSeconds
 */
export function dateAndTime(unixSeconds, decimals = 0) {
    const exact = Math.round(unixSeconds * 1000);
    const local = new Date(exact - new Date(exact).getTimezoneOffset() * 60000);
    const [date, time = ""] = (local.toJSON() ?? UNKNOWN).split("T");
    return [date, time.slice(0, decimals ? 9 + Math.min(3, decimals) : 8)];
}

/**
 * With the date unless it is today's.
 * @param {number} unixSeconds
 */
export function formatTime(unixSeconds, decimals = 0) {
    const [date, time] = dateAndTime(unixSeconds, decimals);
    return date === dateAndTime(Date.now() / 1000)[0] ? time : `${date} ${time}`;
}

/**
 * Whole, for a document that is read on another day and in another place.
 * @param {number} unixSeconds
 */
export function formatDate(unixSeconds) {
    const zone = new Intl.DateTimeFormat("en-US", { timeZoneName: "longOffset" })
        .formatToParts(unixSeconds * 1000)
        .at(-1);
    return [...dateAndTime(unixSeconds), zone?.value].join(" ");
}

/** @param {string} text */
export function sentence(text) {
    return /[.!?]$/.test(text) ? text : `${text}.`;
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
    alarm: "M12 6.5v7M12 17.3v.1",
    doubtful: "M12 6.5v7M12 17.3v.1",
};

/**
 * Its shape tells as much as its colour.
 * @param {keyof MARKS} verdict
 */
export function verdictMark(verdict) {
    return shape(
        "svg",
        { class: `mark ${verdict}`, viewBox: "0 0 24 24", role: "img", "aria-label": verdict },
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
