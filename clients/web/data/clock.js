// When each point was: by the rig's own time, else by narxd's, else by the session's period.
import { dateAndTime, formatTime, formatValue, isKnown } from "../format.js";
import { STAMP } from "./columns.js";
import { firstSeq } from "./trace.js";

/** @typedef {import("./trace.js").Point} Point */

/** From 2001 to 2286. A rig's time that lies here is taken for a date. */
const DATES = [1e9, 1e10];

/** @param {number} seconds */
export function isDate(seconds) {
    return seconds >= DATES[0] && seconds < DATES[1];
}

export class Clock {
    /**
     * @param {Layout} layout
     * @param {boolean} dated whether today's date is worth giving too
     */
    constructor(layout, dated) {
        this.layout = layout;
        this.dated = dated;
        /** @type {Value} */
        this.period = null;
    }

    /**
     * The time of its first row in seconds, or NaN.
     * @param {Point} point
     */
    seconds(point) {
        if (this.layout.timed) {
            return point.low[STAMP] ?? NaN;
        }
        return isKnown(point.time) ? point.time : firstSeq(point) * (this.period ?? NaN);
    }

    /** @param {number} seconds */
    moment(seconds) {
        if (!isDate(seconds)) {
            return `${formatValue(Number(seconds.toFixed(9)), 1e-3)} s`;
        }
        return this.dated ? dateAndTime(seconds, 3).join(" ") : formatTime(seconds, 3);
    }

    /**
     * All that is known of when it was.
     * @param {Point} point
     */
    describe(point) {
        const { timed, stamped, columns } = this.layout;
        const seconds = this.seconds(point);
        return [
            stamped && !timed && `${columns[STAMP]} ${formatValue(point.low[STAMP], 1)}`,
            (timed || !isKnown(point.time)) && isKnown(seconds) && this.moment(seconds),
            isKnown(point.time) && `received ${this.moment(point.time)}`,
        ].flatMap((text) => text || []);
    }
}
