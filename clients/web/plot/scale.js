// The range of a plot's values.

/** @typedef {import("./chart.js").Layer} Layer */

/** The share of points at each end that may be outliers, and the widths that they may reach out. */
const [RARE, REACH] = [0.01, 1];
const FEWEST_TO_TRIM = 20;
/** The share by which layers that do not lead may widen the range. */
const LEEWAY = 0.25;

/**
 * The known values of the layers' lower edges and of their upper ones, each in order.
 * @param {Layer[]} layers
 * @param {boolean | undefined} logY
 */
function sortedEdges(layers, logY) {
    return /** @type {const} */ (["low", "high"]).map((side) => {
        const values = new Float64Array(layers.length * (layers[0]?.low.length ?? 0));
        let count = 0;
        for (const layer of layers) {
            for (const value of layer[side] ?? layer.low) {
                values[count] = logY ? Math.log10(value ?? NaN) : (value ?? NaN);
                count += Number(Number.isFinite(values[count]));
            }
        }
        return values.subarray(0, count).sort();
    });
}

/**
 * All but the few values that lie far from the rest.
 * @param {Float64Array} lows
 * @param {Float64Array} highs
 * @returns {Interval}
 */
function usualRange(lows, highs) {
    const rare = lows.length < FEWEST_TO_TRIM ? 0 : Math.ceil(lows.length * RARE) + 1;
    const [low, high] = [lows[rare], highs[highs.length - 1 - rare]];
    const reach = REACH * (high - low) || Infinity;
    return [
        lows.find((value) => value >= low - reach) ?? NaN,
        highs.findLast((value) => value <= high + reach) ?? NaN,
    ];
}

/**
 * Widened to round ends, so that a live scale seldom moves. Null if no value is known.
 * @param {import("./chart.js").Picture} picture
 * @returns {Interval | null}
 */
export function valueRange({ layers, logY, trimmed, including = [] }) {
    const [[least, most], [floor, ceiling]] = [false, true].map((wanted) => {
        const group = layers.filter(({ follows = false }) => follows === wanted);
        const [lows, highs] = sortedEdges(group, logY);
        if (!lows.length) {
            return [Infinity, -Infinity];
        }
        return trimmed ? usualRange(lows, highs) : [lows[0], highs[highs.length - 1]];
    });
    let [low, high] = [Math.min(least, floor), Math.max(most, ceiling)];
    if (trimmed && most > least) {
        const leeway = LEEWAY * (most - least);
        [low, high] = [Math.max(low, least - leeway), Math.min(high, most + leeway)];
    }
    if (low > high) {
        return null;
    }
    [low, high] = [Math.min(low, ...including), Math.max(high, ...including)];
    const spread = high > low ? Math.max(high - low, Math.abs(high) * 1e-12) : Math.abs(high) || 1;
    const grain = 2 ** Math.ceil(Math.log2(spread / 16));
    [low, high] = [Math.floor(low / grain - 0.25) * grain, Math.ceil(high / grain + 0.25) * grain];
    if (!Number.isFinite(high - low)) {
        return null;
    }
    return logY ? [10 ** low, 10 ** high] : [low, high];
}
