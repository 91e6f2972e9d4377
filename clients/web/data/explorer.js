// Which part of a session's results is in view, and the points that show it.
import { firstSeq, lastSeq, overlay, within } from "./trace.js";

/** @typedef {import("./trace.js").Point} Point */

/**
 * `read` gives at most so many points. `detail` gives every row, unless there are too many to save.
 * @typedef {object} Source
 * @property {(range: Interval, most: number) => Point[] | Promise<Point[]>} read
 * @property {(range: Interval) => Point[] | Promise<Point[]>} detail
 */

const [NARROWEST, FOCUS_WIDTH] = [2, 300];
export const WHOLE_POINTS = 1024;

/** About one for each pixel of a plot. */
export function pointsAcross() {
    return Math.max(500, Math.min(1500, Math.round(innerWidth * 0.7)));
}

export class Explorer {
    /**
     * @param {Source} source
     * @param {boolean} isLive
     */
    constructor(source, isLive) {
        this.source = source;
        this.isLive = isLive;
        /** @type {Point[]} All of the results, coarsely. */
        this.whole = [];
        /** @type {Point[]} The latest, from a live feed. */
        this.tail = [];
        /** @type {Point[]} Those read for a range that is held. */
        this.fine = [];
        /** How many of the latest results to show while no range is held. */
        this.span = Infinity;
        /** @type {Interval | null} */
        this.held = null;
        /** @type {number | null} The seq whose values are read out. */
        this.cursor = null;
        this.isReading = false;
        /** Until a live page has had the results from before it was opened. */
        this.isStarting = isLive;
        this.problem = "";
        /** @type {() => void} Called when what is in view has changed. */
        this.onchange = () => {};
    }

    /** @returns {Interval} */
    get extent() {
        const lists = [this.whole, this.tail, this.fine].filter((list) => list.length);
        const first = Math.min(...lists.map((list) => firstSeq(list[0])));
        const last = Math.max(...lists.map((list) => lastSeq(list[list.length - 1])));
        return lists.length ? [first, Math.max(last, first + NARROWEST)] : [0, NARROWEST];
    }

    /** @returns {Interval} */
    get range() {
        const [first, last] = this.extent;
        return this.held ?? [Math.max(first, last + 1 - this.span), last];
    }

    /** Those in view, out to whole samples so that lines reach the edges. */
    get points() {
        const [from, to] = this.range;
        const followed = this.span < Infinity ? this.tail : this.overview;
        const all = this.held ? overlay(overlay(this.tail, this.whole), this.fine) : followed;
        return within(all, [Math.floor(from), Math.ceil(to)]);
    }

    /** All that is known, coarsely. Without a store, that is what the page has seen. */
    get overview() {
        return this.whole.length ? this.whole : this.tail;
    }

    /** The coarse points before those in view. */
    get earlier() {
        return within(this.whole, [0, this.range[0]]).slice(0, -1);
    }

    /**
     * The range in whole samples.
     * @returns {Interval}
     */
    get samples() {
        return [Math.ceil(this.range[0] - 1e-6), Math.floor(this.range[1] + 1e-6)];
    }

    /** @param {number} span */
    follow(span) {
        this.span = span;
        this.held = this.cursor = null;
        this.fine = [];
        this.problem = "";
        this.onchange();
    }

    /** Keeps the picture as it is. */
    hold() {
        if (!this.held && this.isLive) {
            this.show(this.range);
        }
    }

    /**
     * Holds a range, moved as little as will keep it within the results.
     * @param {Interval} range
     */
    show([from, to]) {
        const [first, last] = this.extent;
        const width = Math.min(last - first, Math.max(NARROWEST, to - from));
        const start = Math.max(first, Math.min(last - width, (from + to - width) / 2));
        if (Number.isFinite(start)) {
            this.holdExactly([start, start + width]);
        }
    }

    /** @param {Interval} range */
    holdExactly(range) {
        this.fine = this.held ? this.fine : this.points;
        this.held = range;
        this.read();
        this.onchange();
    }

    /**
     * @param {number} seq
     * @param {number} width
     */
    centre(seq, width) {
        this.show([seq - width / 2, seq + width / 2]);
    }

    /**
     * Goes to one sample, near enough to read it.
     * @param {number} seq
     */
    focus(seq) {
        // Until the results have come, there are none to keep the range within.
        if (this.isStarting) {
            this.holdExactly([Math.max(0, seq - FOCUS_WIDTH / 2), seq + FOCUS_WIDTH / 2]);
        } else {
            this.centre(seq, Math.min(FOCUS_WIDTH, this.range[1] - this.range[0]));
        }
        this.cursor = Math.max(this.range[0], Math.min(this.range[1], seq));
    }

    /** One read at a time, so that a drag does not queue up ranges that it has left behind. */
    async read() {
        if (this.isReading) {
            return;
        }
        this.isReading = true;
        try {
            for (let range; this.held && range !== this.held; this.onchange()) {
                range = this.held;
                /** @type {Interval} */
                const wider = [Math.max(0, Math.floor(range[0])), Math.ceil(range[1])];
                const points = await this.source.read(wider, 2 * pointsAcross());
                this.fine = this.held ? points : [];
                this.problem = "";
            }
        } catch (error) {
            this.problem = error instanceof Error ? error.message : String(error);
        }
        this.isReading = false;
        this.onchange();
    }
}
