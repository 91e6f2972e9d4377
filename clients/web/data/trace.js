// Results as plots need them: a list of points, each the least and greatest of a run of rows.
import { FLAGS, SEQ } from "./columns.js";

/**
 * `low` and `high` are one row where the point is one result. `time` is when narxd took the first.
 * `holes` marks the columns that any of its rows lacks, where that is known.
 * @typedef {{low: Row, high: Row, time?: Value, holes?: Uint8Array}} Point
 */

/** @type {(point: Point) => number} */
export const firstSeq = (point) => Number(point.low[SEQ]);
/** @type {(point: Point) => number} */
export const lastSeq = (point) => Number(point.high[SEQ]);
/** @type {(point: Point) => number} */
export const middleSeq = (point) => (firstSeq(point) + lastSeq(point)) / 2;
/** @type {(point: Point) => number} */
export const rowCount = (point) => lastSeq(point) - firstSeq(point) + 1;
/** @type {(point: Point, flag: number) => boolean} */
export const hasFlag = (point, flag) => Boolean(Number(point.high[FLAGS]) & flag);

/**
 * The first index below `count` for which `holds` is true, given that it stays true from there.
 * @param {number} count
 * @param {(index: number) => boolean} holds
 */
export function firstWhere(count, holds) {
    let [low, high] = [0, count];
    while (low < high) {
        const middle = (low + high) >> 1;
        [low, high] = holds(middle) ? [low, middle] : [middle + 1, high];
    }
    return low;
}

/**
 * The index of the first point that reaches `seq`.
 * @param {Point[]} points
 * @param {number} seq
 */
export function indexAt(points, seq) {
    return firstWhere(points.length, (i) => lastSeq(points[i]) >= seq);
}

/**
 * @param {Point[]} points
 * @param {Interval} range of seq, with both ends
 */
export function within(points, [from, to]) {
    const end = firstWhere(points.length, (i) => firstSeq(points[i]) > to);
    return points.slice(indexAt(points, from), end);
}

/**
 * The finer points, and on either side of them the coarser ones.
 * @param {Point[]} coarse
 * @param {Point[]} fine
 */
export function overlay(coarse, fine) {
    if (!fine.length) {
        return coarse;
    }
    const [from, to] = [firstSeq(fine[0]), lastSeq(fine[fine.length - 1])];
    const after = firstWhere(coarse.length, (i) => firstSeq(coarse[i]) > to);
    return coarse.slice(0, indexAt(coarse, from)).concat(fine, coarse.slice(after));
}

/**
 * From the reply to `results`, or a feed's `envelope`.
 * @param {{rows?: Row[], low?: Row[], high?: Row[], times?: Value[], time?: number}} reply
 * @returns {Point[]}
 */
export function pointsOf({ rows = [], low = rows, high = low, times, time }) {
    return low.map((row, i) => ({ low: row, high: high[i], time: times?.[i] ?? time }));
}
