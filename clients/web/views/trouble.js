// What is wrong with a rig or its plant. It comes before any verdict on the model.
import { element } from "../dom.js";
import { counted, formatDuration, formatTime, isKnown, sentence, verdictMark } from "../format.js";

/** @typedef {{kind: "alarm" | "doubtful", label: string, text: string, alarm?: Alarm}} Trouble */

/**
 * As in "14:03:21, 3 min ago".
 * @param {Status} status
 * @param {number} now when the status was taken, in Unix seconds
 */
export function lastSample({ idle_s }, now) {
    return isKnown(idle_s) ? `${formatTime(now - idle_s)}, ${formatDuration(idle_s)} ago` : "";
}

/**
 * @param {Status} status
 * @param {number} now
 * @param {[string, Channel]} channel
 * @returns {Trouble}
 */
function absence({ rate, period, idle_s }, now, [name, { absent }]) {
    const seconds = absent * (period ?? (rate ? 1 / rate : NaN)) + (idle_s ?? NaN);
    const since = isKnown(seconds) ? `, since about ${formatTime(now - seconds)}` : "";
    const text = `${name} has had no value for ${counted(absent, "sample")}${since}.`;
    return { kind: "doubtful", label: "Sensor silent", text };
}

/**
 * The gravest first.
 * @param {Status} status
 * @param {number} now when the status was taken, in Unix seconds; NaN for a file
 * @returns {Trouble[]}
 */
export function troublesOf(status, now) {
    const channels = [...Object.entries(status.outputs), ...Object.entries(status.inputs)];
    /** @type {(Trouble | false | undefined)[]} */
    const all = [
        ...status.alarms.map((alarm) => ({
            kind: /** @type {const} */ ("alarm"),
            label: "Alarm",
            text: sentence(alarm.text),
            alarm,
        })),
        status.replaying && {
            kind: "doubtful",
            label: "Recovering",
            text: "narxd is replaying its samples after a crash. Requests wait until that is done.",
        },
        status.silent && {
            kind: "doubtful",
            label: "Rig silent",
            text: `The last sample came at ${lastSample(status, now)}.`,
        },
        ...channels.filter(([, { absent }]) => absent).map((each) => absence(status, now, each)),
    ];
    return all.flatMap((trouble) => trouble || []);
}

/**
 * @param {Trouble} trouble
 * @param {...import("../dom.js").Child} controls
 */
export function troubleCard({ kind, label, text }, ...controls) {
    return element(
        "section",
        `card trouble ${kind}`,
        verdictMark(kind),
        element("h2", {}, label),
        element("p", {}, text),
        element("div", "actions", ...controls),
    );
}
