// Points as CSV, with numbers that read back exactly and names that stay text in a spreadsheet.
import { isKnown } from "../format.js";
import { rowCount } from "./trace.js";

/** @param {string} text */
function textCell(text) {
    const safe = /^ *[=+\-@\t\r]/.test(text) ? `'${text}` : text;
    return /[,;\t"\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {Value | undefined} value */
function numberCell(value) {
    return isKnown(value) ? String(value) : "";
}

/**
 * Where points stand for several rows, each column becomes two.
 * @param {import("./trace.js").Point[]} points
 * @param {string[]} names of the columns
 */
export function csvLines(points, names) {
    const isReduced = points.some((point) => rowCount(point) > 1);
    const isTimed = points.some(({ time }) => isKnown(time));
    const heads = isReduced
        ? names.flatMap((name) => [`${name}_least`, `${name}_greatest`])
        : names;
    const rows = points.map(({ low, high, time }) => {
        const values = names.flatMap((_, c) => (isReduced ? [low[c], high[c]] : [low[c]]));
        return [...values, ...(isTimed ? [time] : [])].map(numberCell);
    });
    const header = [...heads, ...(isTimed ? ["received"] : [])].map(textCell);
    return [header, ...rows].map((cells) => `${cells.join(",")}\n`);
}
