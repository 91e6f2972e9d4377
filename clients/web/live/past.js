// A live session's past, as its store holds it.
import { WHOLE_POINTS } from "../data/explorer.js";
import { pointsOf } from "../data/trace.js";

/** @typedef {import("../data/trace.js").Point} Point */

/** As much as a report from narxctl holds: see clients/cli/export/report_rows.h. */
const [MOST_ROWS, MOST_VALUES, REDUCED_POINTS] = [200000, 6e6, 20000];
const EVENTS_AT_ONCE = 2000;

export class Past {
    /**
     * @param {import("./api.js").Api} api
     * @param {string} session
     * @param {Layout} layout
     * @param {(events: SessionEvent[]) => void} takeEvents gets those of each range that is read
     */
    constructor(api, session, layout, takeEvents) {
        this.api = api;
        this.session = session;
        this.mostRows = Math.min(MOST_ROWS, MOST_VALUES / layout.columns.length);
        this.takeEvents = takeEvents;
        this.hasEvents = false;
    }

    /**
     * @param {string} method
     * @param {Interval} range
     * @param {object} [more]
     */
    ask(method, [from, last], more) {
        const to = last < Infinity ? last + 1 : undefined;
        return this.api.call(method, { session: this.session, from, to, ...more });
    }

    /**
     * @param {Interval} range
     * @param {number} buckets
     */
    async reduce(range, buckets) {
        return pointsOf(await this.ask("results", range, { buckets }));
    }

    /** Its events are read once, since the feed brings the later ones. */
    async whole() {
        const points = this.hasEvents
            ? await this.reduce([0, Infinity], WHOLE_POINTS)
            : await this.read([0, Infinity], WHOLE_POINTS);
        this.hasEvents = true;
        return points;
    }

    /**
     * @param {Interval} range
     * @param {number} most
     */
    async read(range, most) {
        const [points, { events }] = await Promise.all([
            this.reduce(range, most),
            this.ask("events", range, { count: EVENTS_AT_ONCE }),
        ]);
        this.takeEvents(events);
        return points;
    }

    /**
     * @param {string} method
     * @param {Interval} range
     */
    async pages(method, [from, to]) {
        const pages = [];
        for (let next = from; next !== null; next = pages[pages.length - 1].next) {
            pages.push(await this.ask(method, [next, to]));
        }
        return pages;
    }

    /** @param {Interval} range */
    async detail(range) {
        return range[1] - range[0] < this.mostRows
            ? (await this.pages("results", range)).flatMap(pointsOf)
            : this.reduce(range, REDUCED_POINTS);
    }

    /**
     * @param {Interval} range
     * @returns {Promise<SessionEvent[]>}
     */
    async events(range) {
        return (await this.pages("events", range)).flatMap((page) => page.events);
    }
}
