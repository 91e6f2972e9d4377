// A session and its model, in a few words.
import { terms } from "../dom.js";
import { counted, formatCount, formatNumber, formatRate, spoken, unitBeside } from "../format.js";
import { lastSample } from "./trouble.js";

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
 * @param {import("./session.js").Scene} scene
 * @param {Status} status
 */
export function facts({ explorer: { isLive }, takenAt }, status) {
    const faults = FAULT_COUNTS.filter((name) => status.counts[name])
        .map((name) => `${spoken(name)}\u00a0${formatCount(status.counts[name])}`)
        .join(", ");
    return terms([
        ["Rate", isLive && Boolean(status.rate) && formatRate(status)],
        ["Last sample", isLive && !status.rate && lastSample(status, takenAt)],
        ["Samples", formatCount(status.samples)],
        ["Monitoring", isLive && (status.monitoring ? "on" : "off")],
        ["Data faults", faults],
    ]);
}

/** @param {Status} status */
export function modelFacts(status) {
    const ranges = Object.entries(status.inputs)
        .filter(([, { low }]) => low !== null)
        .map(([name, { low, high, unit }]) => {
            const ends = `${formatNumber(low)} to ${formatNumber(high, unitBeside(name, unit))}`;
            return `${name} from ${ends}`;
        });
    return terms([
        ["Family", `${status.family}, with ${counted(status.parameters, "parameter")}`],
        ["Lags", describeLags(status)],
        ["Range", ranges.join(", ")],
    ]);
}
