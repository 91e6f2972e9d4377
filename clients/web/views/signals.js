// An output, its errors and the inputs, as a stack of plots that move together.
import { SPIKE } from "../data/columns.js";
import { firstSeq, hasFlag, indexAt, lastSeq, middleSeq, rowCount } from "../data/trace.js";
import { element, fill, refresh } from "../dom.js";
import { RIGHT_PIXELS, labelRoom } from "../plot/chart.js";
import { Gestures } from "../plot/gestures.js";
import { valueRange } from "../plot/scale.js";
import { timeTicks } from "../plot/ticks.js";
import { formatCount } from "../format.js";
import { EventLane } from "./events.js";
import { stripPlans } from "./plans.js";
import { Strip, layersOf, placesOf, withBreaks } from "./strip.js";

/** @typedef {import("../data/trace.js").Point} Point */

const HELP =
    "Plots. Arrow keys read samples; plus and minus zoom; " +
    "Page Up and Page Down move; 0 shows everything.";

/**
 * The error of a free run that runs away would hide where it began to.
 * @param {Interval | null} error
 * @param {Interval | null} output
 * @returns {Interval | null}
 */
function noWiderThan(error, output) {
    const width = output ? output[1] - output[0] : Infinity;
    return error && [Math.max(error[0], -width), Math.min(error[1], width)];
}

export class Signals {
    /** @param {import("./session.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        /** @type {Map<string, Strip>} */
        this.strips = new Map();
        /** @type {Strip[]} */
        this.shown = [];
        /** @type {Point[]} */
        this.points = [];
        /** @type {number | null} Where the mouse is, since live results pass under it. */
        this.pointed = null;
        this.left = 0;
        this.width = 0;
        this.lane = new EventLane(scene);
        this.stack = element("div");
        this.line = element("div", { className: "cursor", hidden: true });
        this.moment = element("p", "moment");
        this.spoken = element("p", { className: "unseen", role: "status" });
        this.surface = element(
            "div",
            { className: "strips", tabIndex: 0, role: "group", ariaLabel: HELP },
            this.lane.root,
            this.stack,
            this.line,
        );
        this.root = element("div", {}, this.moment, this.surface, this.spoken);
        new Gestures(this.surface, this);
        new ResizeObserver(([{ contentRect }]) => {
            if (contentRect.width && contentRect.width !== this.width) {
                this.width = contentRect.width;
                scene.redraw("all");
            }
        }).observe(this.surface);
    }

    area() {
        const { left, width } = this.surface.getBoundingClientRect();
        return { left: left + this.left, width: width - this.left - RIGHT_PIXELS };
    }

    /** @param {number} place */
    seqAt(place) {
        const [from, to] = this.scene.explorer.range;
        return from + place * (to - from);
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    frame(from, to) {
        this.scene.explorer.show([this.seqAt(from), this.seqAt(to)]);
    }

    /** @param {number | null} place */
    point(place) {
        this.pointed = place !== null && place >= 0 && place <= 1 ? place : null;
        this.scene.explorer.cursor = this.pointed === null ? null : this.seqAt(this.pointed);
        this.drawCursor();
    }

    /** @param {number} count */
    step(count) {
        const { explorer } = this.scene;
        const [from, to] = explorer.range;
        explorer.hold();
        const at = indexAt(this.points, Math.round(explorer.cursor ?? (from + to) / 2));
        const next = this.points[at + (explorer.cursor === null ? 0 : count)];
        const edge = explorer.samples[Number(count > 0)];
        const beyond = Number.isFinite(count) ? edge + count : edge;
        const seq = Math.max(explorer.extent[0], next ? middleSeq(next) : beyond);
        this.pointed = null;
        explorer.cursor = Math.min(explorer.extent[1], seq);
        if (seq < from || seq > to) {
            explorer.centre(seq, to - from);
        }
        this.spoken.textContent = this.drawCursor();
    }

    /** @param {number} factor */
    zoom(factor) {
        const { explorer } = this.scene;
        const [from, to] = explorer.range;
        const { cursor } = explorer;
        const pivot = cursor !== null && cursor >= from && cursor <= to ? cursor : (from + to) / 2;
        explorer.show([pivot - (pivot - from) * factor, pivot + (to - pivot) * factor]);
    }

    hold() {
        this.scene.explorer.hold();
    }

    showAll() {
        this.scene.explorer.follow(Infinity);
    }

    /**
     * @param {import("./strip.js").StripPlan[]} plans
     */
    arrange(plans) {
        const { hidden, toggle } = this.scene;
        const strips = plans.map((plan) => {
            const strip = this.strips.get(plan.id) ?? new Strip(plan, toggle);
            this.strips.set(plan.id, strip);
            strip.showLegend(plan, hidden);
            return strip;
        });
        if (strips.length !== this.shown.length || strips.some((s, i) => s !== this.shown[i])) {
            fill(this.stack, ...strips.map((strip) => strip.root));
            this.shown = strips;
        }
    }

    /** @param {Status} status */
    draw(status) {
        const { explorer, clock, hidden, isPaper, isFullScale } = this.scene;
        const { range: window, points } = explorer;
        this.points = points;
        this.width ||= this.surface.clientWidth;
        const plans = stripPlans(this.scene, status, points).filter(({ id }) => !hidden.has(id));
        this.arrange(plans);

        const broken = withBreaks(points);
        const x = placesOf(broken);
        const empty = explorer.isReading || explorer.isStarting ? "Reading…" : "No values here";
        // However many spikes narxd has flagged, they do not set the scale.
        const calm = points.filter((point) => !hasFlag(point, SPIKE));
        const skipsSpikes = !isFullScale && calm.length < points.length && calm.length > 1;
        /** @type {(Interval | null)[]} */
        const ranges = [];
        const pictures = plans.map(({ series, marks, including }) => {
            const wanted = series.filter(({ ink, label }) => !label || !hidden.has(ink));
            const layers = layersOf(broken, wanted);
            const picture = { x, window, layers, marks, including, trimmed: !isFullScale, empty };
            const scaled = skipsSpikes ? layersOf(calm, wanted) : layers;
            ranges.push(valueRange({ ...picture, layers: scaled }));
            return picture;
        });
        const runaway = plans.findIndex(({ id }) => id === "simulation");
        if (runaway > 0 && !isFullScale) {
            ranges[runaway] = noWiderThan(ranges[runaway], ranges[0]);
        }
        // Room is given up only when the view is held, so that a live picture does not shake.
        const left = Math.max(explorer.held ? 0 : this.left, ...ranges.map((r) => labelRoom(r)));
        if (left !== this.left) {
            this.left = left;
            this.root.style.setProperty("--left", `${left}px`);
        }
        const pixels = this.width - left - RIGHT_PIXELS;
        const ticks = timeTicks(points, clock, window, pixels);
        this.shown.forEach(({ chart }, i) => {
            const bare = i < plans.length - 1 && !(isPaper && i === 0);
            chart.draw({ ...pictures[i], ticks, left, bare }, ranges[i]);
        });
        this.lane.draw(window, pixels);
        this.surface.ariaBusy = String(explorer.isReading);
        this.drawCursor();
    }

    /** Returns what it reads, in words. */
    drawCursor() {
        const { explorer, clock } = this.scene;
        if (!explorer.held && this.pointed !== null) {
            explorer.cursor = this.seqAt(this.pointed);
        }
        const [from, to] = explorer.range;
        const seq = Math.round(explorer.cursor ?? NaN);
        const near = this.points[indexAt(this.points, seq)];
        const point = near && firstSeq(near) <= seq && seq >= from && seq <= to ? near : undefined;
        const readings = this.shown.map((strip) => strip.showValues(point));
        this.line.hidden = !point;
        if (point) {
            this.line.style.setProperty("--at", String((middleSeq(point) - from) / (to - from)));
        }
        const step = this.points.reduce((most, each) => Math.max(most, rowCount(each)), 1);
        const parts = point
            ? [samplesText([firstSeq(point), lastSeq(point)]), ...clock.describe(point)]
            : [
                  this.points.length > 0 && samplesText(explorer.samples),
                  step > 1 && `least and greatest of every ${formatCount(step)}`,
              ];
        const text = parts.filter(Boolean).join(" · ");
        refresh(
            this.moment,
            element(point ? "b" : "span", {}, text),
            explorer.problem && element("span", "problem", ` ${explorer.problem}`),
        );
        return [text, ...readings].join(". ");
    }
}

/** @param {Interval} range */
export function samplesText([from, to]) {
    return from === to
        ? `Sample ${formatCount(from)}`
        : `Samples ${formatCount(from)} to ${formatCount(to)}`;
}
