// A result's flags name no channel, so this works out from the values which one each is about.
import { isKnown } from "../format.js";
import { OUT_OF_RANGE, SPIKE } from "./columns.js";
import { hasFlag } from "./trace.js";

/** @typedef {import("./trace.js").Point} Point */

/** The share of its width by which a value must pass a range, as in the daemon. */
const MARGIN = 0.05;
/** The deviations by which a spike within the range must miss its prediction. */
const SURPRISE = 4;

/**
 * @param {Point} point
 * @param {number} column
 * @param {{low: Value, high: Value}} range
 */
function isBeyond(point, column, { low, high }) {
    if (low === null || high === null || low > high) {
        return false;
    }
    const margin = MARGIN * (high - low);
    return (point.low[column] ?? NaN) < low - margin || (point.high[column] ?? NaN) > high + margin;
}

/**
 * The flagged points at which a channel was beyond the range learnt. A learning model soon takes a
 * new level in, so the range as it was then is taken from the values before.
 * @param {Point[]} earlier
 * @param {Point[]} points
 * @param {number} column
 * @param {Channel} learnt
 */
function excursions(earlier, points, column, learnt) {
    const seen = { low: Infinity, high: -Infinity };
    /** @type {(point: Point) => void} */
    const believe = (point) => {
        const [low, high] = [point.low[column], point.high[column]];
        if (isKnown(low) && isKnown(high) && !hasFlag(point, SPIKE)) {
            seen.low = Math.min(seen.low, low);
            seen.high = Math.max(seen.high, high);
        }
    };
    earlier.forEach(believe);
    return points.filter((point) => {
        const isOut =
            hasFlag(point, SPIKE | OUT_OF_RANGE) &&
            (isBeyond(point, column, learnt) || isBeyond(point, column, seen));
        believe(point);
        return isOut;
    });
}

/**
 * @param {Point} point
 * @param {import("./columns.js").OutputColumns} output
 */
function isSurprise({ low, high }, { residual, sigma }) {
    const size = Math.max(-(low[residual] ?? NaN), high[residual] ?? NaN);
    return size > SURPRISE * (low[sigma] ?? NaN);
}

/**
 * By channel's name, the points with a spike and those outside the range learnt. `unplaced` has the
 * spikes that no channel's values explain.
 * @param {Point[]} earlier
 * @param {Point[]} points
 * @param {import("./columns.js").Columns} columns
 * @param {Status} status
 */
export function flagsByChannel(earlier, points, { inputs, outputs }, status) {
    /** @type {Record<"spikes" | "outside", Map<string, Point[]>>} */
    const { spikes, outside } = { spikes: new Map(), outside: new Map() };
    const unplaced = new Set(points.filter((point) => hasFlag(point, SPIKE)));
    /** @type {(name: string, suspects: Point[]) => void} */
    const place = (name, suspects) => {
        const flagged = suspects.filter((point) => hasFlag(point, SPIKE));
        spikes.set(name, [...(spikes.get(name) ?? []), ...flagged]);
        flagged.forEach((point) => unplaced.delete(point));
    };
    if (points.some((point) => hasFlag(point, SPIKE | OUT_OF_RANGE))) {
        for (const { name, measured } of inputs) {
            const beyond = excursions(earlier, points, measured, status.inputs[name]);
            place(name, beyond);
            outside.set(
                name,
                beyond.filter((point) => !hasFlag(point, SPIKE)),
            );
        }
        for (const { name, measured } of outputs) {
            place(name, excursions(earlier, points, measured, status.outputs[name]));
        }
        const rest = [...unplaced];
        for (const output of outputs) {
            place(
                output.name,
                rest.filter((point) => isSurprise(point, output)),
            );
        }
    }
    return { spikes, outside, unplaced: [...unplaced] };
}
