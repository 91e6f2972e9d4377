// The labels along a plot's axes.
import Dygraph from "dygraphs";
import { isDate } from "../data/clock.js";
import { firstSeq, indexAt } from "../data/trace.js";
import { dateAndTime, formatCount, formatTick, isKnown } from "../format.js";

/** @typedef {import("../data/trace.js").Point} Point */

const TIME_LABEL_PIXELS = 96;
const DAY_S = 86400;

/**
 * @param {Ticker} ticker
 * @param {Interval} range
 * @param {number} pixels
 * @param {object} options
 */
function roundValues(ticker, [low, high], pixels, options) {
    /** @type {Record<string, unknown>} */
    const all = { axisLabelFormatter: () => "label", ...options };
    const ticks = ticker(low, high, pixels, (name) => all[name]);
    return ticks.filter(({ v, label }) => label && v >= low && v <= high).map(({ v }) => v);
}

/**
 * @param {Interval} range
 * @param {number} pixels
 * @param {number} pixelsPerLabel
 * @returns {Tick[]}
 */
export function numberTicks(range, pixels, pixelsPerLabel, logscale = false) {
    const [low, high] = range;
    if (logscale && high / low > 30) {
        const powers = numberTicks([Math.log10(low), Math.log10(high)], pixels, pixelsPerLabel);
        return powers
            .filter(({ v }) => Math.abs(v - Math.round(v)) < 1e-6)
            .map(({ v }) => Number(`1e${Math.round(v)}`))
            .map((v) => ({ v, label: formatTick(v, v) }));
    }
    // A low plot needs two labels all the same, or its scale cannot be told.
    const tries = [1, 0.7, 0.5, 0.4].map((share) =>
        roundValues(Dygraph.numericTicks, range, pixels, {
            pixelsPerLabel: share * pixelsPerLabel,
            logscale: logscale && share === 1,
        }),
    );
    const values = tries.find((each) => each.length > 1) ?? tries[0];
    const step = values[1] - values[0] || (high - low) / 10;
    return values.map((v) => ({ v, label: formatTick(v, step) }));
}

/**
 * @param {number} seconds
 * @param {number} step between labels
 */
function timeLabel(seconds, step) {
    if (!isDate(seconds)) {
        return `${formatTick(seconds, step)} s`;
    }
    const [date, time] = dateAndTime(seconds, Math.max(0, Math.ceil(-Math.log10(step * 1.01))));
    if (step >= DAY_S || time === "00:00:00") {
        return date;
    }
    return step >= 60 ? time.slice(0, 5) : time;
}

/**
 * Round times, each at the sample that had it. None unless the clock ran evenly enough for that.
 * @param {Point[]} points
 * @param {number[]} times
 * @param {number} pixels
 */
function roundTimes(points, times, pixels) {
    const [first, last] = [times[0], times[times.length - 1]];
    if (!(last > first) || times.some((time, i) => time < times[i - 1])) {
        return [];
    }
    const options = { pixelsPerLabel: TIME_LABEL_PIXELS };
    const rounds = isDate(first)
        ? roundValues(Dygraph.dateTicker, [first * 1e3, last * 1e3], pixels, options).map(
              (ms) => ms / 1e3,
          )
        : roundValues(Dygraph.numericTicks, [first, last], pixels, options);
    return rounds.map((round) => {
        const after = Math.max(
            1,
            times.findIndex((time) => time >= round),
        );
        const share = (round - times[after - 1]) / (times[after] - times[after - 1]) || 0;
        const [from, to] = [firstSeq(points[after - 1]), firstSeq(points[after])];
        return { v: from + share * (to - from), label: timeLabel(round, rounds[1] - rounds[0]) };
    });
}

/**
 * Each label has the time, if it is known, and below it the sample's number.
 * @param {Point[]} points
 * @param {import("../data/clock.js").Clock} clock
 * @param {Interval} range
 * @param {number} pixels
 * @returns {Tick[]}
 */
export function timeTicks(points, clock, range, pixels) {
    const timed = points.filter((point) => isKnown(clock.seconds(point)));
    const times = timed.map((point) => clock.seconds(point));
    const room = (0.8 * TIME_LABEL_PIXELS * (range[1] - range[0])) / pixels;
    let ticks = roundTimes(timed, times, pixels);
    if (ticks.length < 2 || ticks.some(({ v }, i) => i > 0 && v - ticks[i - 1].v < room)) {
        const step = Math.min(1, Math.abs(times[times.length - 1] - times[0]) / 100 || 1e-3);
        ticks = numberTicks(range, pixels, TIME_LABEL_PIXELS * 0.8)
            .filter(({ v }) => Math.abs(v - Math.round(v)) < 1e-6)
            .map(({ v }) => {
                const at = indexAt(timed, v);
                const isHeld = at < timed.length && firstSeq(timed[at]) <= v;
                return { v, label: isHeld ? timeLabel(times[at], step) : "" };
            });
    }
    // Samples that came in one burst share a time, which is given once.
    return ticks.map(({ v, label }, i) => {
        const time = i > 0 && label === ticks[i - 1].label ? "" : label;
        return { v, label: `${timed.length ? `${time}\n` : ""}${formatCount(v)}` };
    });
}
