// One plot that fills its box, drawn by dygraphs. The style sheet gives each ink its colour.
import Dygraph from "dygraphs";
import { element } from "../dom.js";
import { isKnown } from "../format.js";
import { paintMarks, paintRanges, paintStems } from "./painters.js";
import { valueRange } from "./scale.js";
import { numberTicks } from "./ticks.js";

/**
 * @typedef {object} Layer
 * @property {string} ink
 * @property {keyof FORMS} form
 * @property {Value[]} low for each x; an unknown breaks the line
 * @property {Value[]} [high] of a band or of ranges
 * @property {boolean} [follows] on a trimmed scale, it widens the range by a little at most
 *
 * @typedef {object} Mark
 * @property {string} ink
 * @property {"rule" | "top" | "bottom" | "above" | "below"} form
 * @property {number[]} x
 *
 * @typedef {object} Picture
 * @property {number[]} x
 * @property {Layer[]} layers
 * @property {Mark[]} [marks]
 * @property {Interval} [window] of x; by default all of it
 * @property {number[]} [including] values that the scale must take in
 * @property {boolean} [trimmed] outliers run off the scale, and get an arrow
 * @property {boolean} [logX]
 * @property {boolean} [logY]
 * @property {boolean} [bare] it has no labels along x
 * @property {Tick[]} [ticks] along x
 * @property {number} [left] pixels for the labels of values; by default what they need
 * @property {string} [empty] what it says if it has no values
 */

export const RIGHT_PIXELS = 8;
const [FONT_PIXELS, DIGIT_PIXELS, TICK_PIXELS] = [11, 7, 3];
/** A canvas drops a line that ends much further off than this many heights. */
const FURTHEST = 1000;

const { linePlotter, errorPlotter } = Dygraph.Plotters;
const FORMS = {
    line: { plotter: linePlotter, strokeWidth: 1.25 },
    broad: { plotter: linePlotter, strokeWidth: 3 },
    dotted: { plotter: linePlotter, strokeWidth: 1.25, drawPoints: true },
    dashed: { plotter: linePlotter, strokeWidth: 1, strokePattern: [4, 4] },
    band: { plotter: errorPlotter },
    stems: { plotter: paintStems },
    ranges: { plotter: (/** @type {Plotted} */ series) => paintRanges(series, 0.75) },
    shade: { plotter: (/** @type {Plotted} */ series) => paintRanges(series, 0.2) },
};

/** @type {Picture} */
const BLANK = { x: [], layers: [] };

const OPTIONS = {
    customBars: true,
    fillAlpha: 0.2,
    pointSize: 2.5,
    highlightCircleSize: 0,
    interactionModel: {},
    rightGap: RIGHT_PIXELS,
    axisLabelFontSize: FONT_PIXELS,
    axisTickSize: TICK_PIXELS,
    gridLineWidth: 1,
};

// The others write names as markup. The axes write only our numbers, and those are escaped too.
Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];
/** @type {any} */ (window).trustedTypes?.createPolicy("default", {
    createHTML: (/** @type {string} */ text) =>
        text.replace(/[<&]/g, (c) => `&#${c.charCodeAt(0)};`),
});

/** @type {Set<Chart>} Those that are on the page. */
const shown = new Set();
/** @type {Map<string, string>} */
const colours = new Map();

export function redrawCharts() {
    shown.forEach((chart) => chart.draw(chart.picture, chart.range));
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);

/**
 * The pixels that the labels of a range of values need.
 * @param {Interval | null} range
 */
export function labelRoom(range, logscale = false) {
    const lengths = numberTicks(range ?? [0, 1], 200, 28, logscale).map(
        ({ label = "" }) => label.length,
    );
    return Math.max(3, ...lengths) * DIGIT_PIXELS + 3 * TICK_PIXELS;
}

/**
 * @param {Picture} picture
 * @param {Interval} range
 */
function dataRows({ x, layers, logY }, [least, most]) {
    const reach = FURTHEST * (most - least);
    /** @type {(value: number) => number} */
    const limited = (value) =>
        Math.max(logY ? least / 10 : least - reach, Math.min(most + reach, value));
    return x.map((place, i) => [
        place,
        ...layers.map(({ low: { [i]: low }, high }) => {
            const top = high ? high[i] : low;
            return isKnown(low) && isKnown(top) ? [limited(low), limited(low), limited(top)] : null;
        }),
    ]);
}

/**
 * @param {Picture} picture
 * @param {Interval} range
 * @returns {Mark[]}
 */
function offScaleMarks({ x, layers }, [least, most]) {
    return layers
        .filter(({ follows }) => !follows)
        .flatMap(({ low, high = low }) => [
            { ink: "beyond", form: "above", x: x.filter((_, i) => (high[i] ?? NaN) > most) },
            { ink: "beyond", form: "below", x: x.filter((_, i) => (low[i] ?? NaN) < least) },
        ]);
}

export class Chart {
    /** @param {string} label for screen readers */
    constructor(label) {
        this.box = element("div", { className: "canvas", ariaHidden: "true" });
        this.empty = element("p", "empty");
        this.root = element("div", { className: "plot", role: "img", ariaLabel: label });
        this.root.append(this.box, this.empty);
        /** @type {Picture} */
        this.picture = BLANK;
        /** @type {Interval | null} */
        this.range = null;
        /** @type {Dygraph | undefined} */
        this.graph = undefined;
        this.margins = "";
        this.scheme = "";
        new ResizeObserver(() => {
            this.graph?.resize();
            if (this.picture !== BLANK) {
                this.draw(this.picture, this.range);
            }
        }).observe(this.root);
    }

    /** @param {string} ink */
    colour(ink) {
        const name = `${ink} ${this.scheme}`;
        if (!colours.has(name)) {
            this.box.style.color = `var(--${ink})`;
            colours.set(name, getComputedStyle(this.box).color);
        }
        return colours.get(name) ?? "";
    }

    /**
     * The x under the pointer.
     * @param {number} clientX
     */
    placeAt(clientX) {
        return this.graph?.toDataXCoord(clientX - this.root.getBoundingClientRect().left) ?? NaN;
    }

    /**
     * @param {Picture} picture
     * @param {Interval | null} range of its values
     */
    draw(picture, range = valueRange(picture)) {
        this.picture = picture;
        this.range = range;
        this.empty.textContent = range ? "" : (picture.empty ?? "");
        // A graph listens to the window, and so outlives its box unless it is destroyed.
        if (!this.root.isConnected || !(this.graph || this.root.clientWidth)) {
            this.erase();
            return;
        }
        this.scheme = getComputedStyle(this.root).colorScheme;
        const file = dataRows(picture, range ?? [0, 1]);
        const options = this.options(picture, range);
        if (!file.length) {
            file.push([options.dateWindow[0], ...picture.layers.map(() => null)]);
        }
        // dygraphs clears only the area that it is about to draw in.
        const margins = [options.axes.y.axisLabelWidth, options.xAxisHeight, picture.bare].join();
        if (margins !== this.margins) {
            this.margins = margins;
            this.erase();
        }
        if (this.graph) {
            this.graph.updateOptions({ ...options, file });
        } else {
            const pixelRatio = this.root.closest(".paper") ? 2.5 : null;
            this.graph = new Dygraph(this.box, file, { ...OPTIONS, pixelRatio, ...options });
            shown.add(this);
        }
    }

    erase() {
        this.graph?.destroy();
        this.graph = undefined;
        shown.delete(this);
    }

    /**
     * @param {Picture} picture
     * @param {Interval | null} range
     */
    options(picture, range) {
        const { x, layers, ticks, bare, logX = false, logY = false } = picture;
        const marks = [...(range ? offScaleMarks(picture, range) : []), ...(picture.marks ?? [])];
        const grid = this.colour("grid");
        const left = picture.left ?? labelRoom(range, logY);
        /** @type {Ticker} */
        const across = (low, high, pixels) =>
            (ticks ?? numberTicks([low, high], pixels, 48, logX)).map(({ v, label = "" }) => {
                const warp = logX ? Math.log : Number;
                const before = (pixels * (warp(v) - warp(low))) / (warp(high) - warp(low));
                const room = Math.min(before + left, pixels - before + RIGHT_PIXELS);
                const length = Math.max(...label.split("\n").map((line) => line.length));
                return { v, label: (length * DIGIT_PIXELS) / 2 <= room ? label : "" };
            });
        /** @type {Ticker} */
        const up = (low, high, pixels) => (range ? numberTicks([low, high], pixels, 28, logY) : []);
        const series = layers.map(({ ink, form }, i) => [
            `series ${i}`,
            { strokePattern: null, drawPoints: false, color: this.colour(ink), ...FORMS[form] },
        ]);
        return {
            labels: ["x", ...series.map(([name]) => name)],
            series: Object.fromEntries(series),
            dateWindow: picture.window ?? (x.length > 1 ? [x[0], x[x.length - 1]] : [1, 2]),
            valueRange: range ?? [1, 2],
            logscale: logY,
            gridLineColor: grid,
            axisLineColor: grid,
            xAxisHeight: ticks?.some(({ label }) => label?.includes("\n")) ? 32 : 19,
            axes: {
                // A label spills out of its box, since a wide box would be moved off its tick.
                x: { ticker: across, drawAxis: !bare, logscale: logX, axisLabelWidth: 2 },
                y: { ticker: up, axisLabelWidth: left - 2 * TICK_PIXELS },
            },
            drawCallback: (/** @type {Dygraph} */ graph) => this.drawMarks(graph, marks),
        };
    }

    /**
     * @param {Dygraph} graph
     * @param {Mark[]} marks
     */
    drawMarks(graph, marks) {
        const canvas = this.box.querySelector("canvas")?.getContext("2d");
        for (const { ink, form, x } of marks) {
            if (canvas && x.length) {
                const places = x.map((place) => graph.toDomXCoord(place));
                paintMarks(canvas, graph.getArea(), form, places, this.colour(ink));
            }
        }
    }
}

/**
 * An entry of a legend.
 * @param {string} ink
 * @param {string} label
 */
export function key(ink, label) {
    return element("span", "key", element("i", ink), label);
}
