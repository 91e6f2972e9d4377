// One plot, as SVG that fills its box. The style sheet colours each layer by its name.
import { element, fill, shape } from "./dom.js";
import { formatCount, formatNumber } from "./words.js";

/**
 * A line through `low`, or an area if it has `high`. Stems rise from zero, rules cross the plot at
 * each x, and marks are short rules along the top. Those two need no values.
 * @typedef {object} Layer
 * @property {string} name
 * @property {number[]} x
 * @property {Value[]} [low]
 * @property {Value[]} [high]
 * @property {"stems" | "rules" | "marks"} [form]
 * @property {boolean} [clipped] it widens the scale by a little at most
 *
 * @typedef {{x: [number, number], layers: Layer[], log?: boolean, bare?: boolean}} Picture
 * @typedef {(value: number) => number} Scale
 */

const MARGIN = { right: 10, top: 6, bottom: 20 };

/**
 * Paths are in whole tenths of a pixel, which become text several times faster than fractions.
 * @param {number} pixels
 */
const fine = (pixels) => Math.round(pixels * 10);

/**
 * Round values from `low` to `high`, about `wanted` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted
 */
function ticksBetween(low, high, wanted, finest = 0) {
    const rough = Math.max((high - low) / Math.max(wanted, 2), finest);
    const decade = 10 ** Math.floor(Math.log10(rough));
    const steps = [10, 5, 2, 1, 0.5]
        .map((factor) => factor * decade)
        .filter((step) => step >= finest);
    /** @type {(step: number) => number} */
    const count = (step) => Math.floor(high / step) - Math.ceil(low / step) + 1;
    const step = steps.find((each) => each < rough * 1.9 && count(each) > 1) ?? finest;
    const length = count(step) < 100 ? count(step) : 0;
    return Array.from({ length }, (_, i) => (Math.ceil(low / step) + i) * step);
}

/**
 * @param {Layer[]} layers
 * @param {Scale} warp
 */
function extent(layers, warp) {
    let [low, high] = [Infinity, -Infinity];
    for (const values of layers.flatMap((layer) => [layer.low ?? [], layer.high ?? []])) {
        for (const value of values) {
            const warped = warp(value ?? NaN);
            if (Number.isFinite(warped)) {
                low = Math.min(low, warped);
                high = Math.max(high, warped);
            }
        }
    }
    return [low, high];
}

/**
 * The range of the layers' values, widened to round ends so that a live scale seldom moves.
 * @param {Layer[]} layers
 * @param {Scale} warp
 * @returns {[number, number] | null}
 */
function valueRange(layers, warp) {
    const [least, most] = extent(
        layers.filter(({ clipped }) => !clipped),
        warp,
    );
    const [floor, ceiling] = extent(layers, warp);
    const leeway = (most - least) * 0.2 || Infinity;
    const [low, high] = [Math.max(floor, least - leeway), Math.min(ceiling, most + leeway)];
    const spread = Math.max(high - low, Math.abs(high) * 1e-12);
    const grain = 2 ** Math.ceil(Math.log2((high > low ? spread : Math.abs(high) || 1) / 16));
    const ends = [Math.floor(low / grain - 0.25) * grain, Math.ceil(high / grain + 0.25) * grain];
    return Number.isFinite(ends[1] - ends[0]) ? [ends[0], ends[1]] : null;
}

/**
 * @param {[number, number]} range of the values, or of their logarithms
 * @param {number} wanted
 * @param {boolean} log
 */
function valueTicks([low, high], wanted, log) {
    if (!log || high - low < 0.8) {
        return log ? ticksBetween(10 ** low, 10 ** high, wanted) : ticksBetween(low, high, wanted);
    }
    const factors = high - low < wanted / 2 ? [1, 2, 5] : [1];
    return ticksBetween(Math.floor(low), high, wanted, 1)
        .flatMap((power) => factors.map((factor) => factor * 10 ** power))
        .filter((value) => value >= 10 ** low && value <= 10 ** high);
}

/**
 * An unknown value breaks the line.
 * @param {Layer} layer
 * @param {Scale} across
 * @param {Scale} up
 */
function outline({ x, low = [], high, form }, across, up) {
    /** @type {(values: Value[], i: number) => string} */
    const at = (values, i) => `${fine(across(x[i]))} ${fine(up(values[i] ?? 0))}`;
    if (form === "stems") {
        return x.map((_, i) => `M${at(low, i)}V${fine(up(0))}`).join("");
    }
    if (form) {
        const length = fine(form === "marks" ? 7 : 9999);
        return x.map((place) => `M${fine(across(place))} 0v${length}`).join("");
    }
    let path = "";
    for (let i = 0; i < x.length; i++) {
        const [lower, upper] = /** @type {string[][]} */ ([[], []]);
        for (; i < x.length && low[i] !== null && high?.[i] !== null; i++) {
            lower.push(at(low, i));
            upper.push(high ? at(high, i) : "");
        }
        if (lower.length) {
            path += `M${lower.join(" ")}${high ? ` ${upper.reverse().join(" ")}z` : "h0"}`;
        }
    }
    return path;
}

/**
 * A long one is squeezed into its room, since a signal may sit on a large offset.
 * @param {number} value
 * @param {number} y
 * @param {number} room
 */
function valueLabel(value, y, room) {
    const text = formatNumber(value, "", 12);
    const squeezed = text.length * 7 > room && {
        textLength: room,
        lengthAdjust: "spacingAndGlyphs",
    };
    return shape("text", { class: "y", x: -7, y, ...squeezed }, text);
}

export class Plot {
    /**
     * @param {string} label for screen readers
     * @param {number} left room for the values' labels
     */
    constructor(label, left = 56) {
        this.left = left;
        this.canvas = shape("svg", { role: "img", "aria-label": label });
        this.root = element("div", "plot", this.canvas);
        this.size = { width: 0, height: 0 };
        /** @type {Picture} */
        this.picture = { x: [0, 1], layers: [] };
        new ResizeObserver(([entry]) => {
            this.size = entry.contentRect;
            this.draw(this.picture);
        }).observe(this.root);
    }

    /**
     * The x under the pointer.
     * @param {PointerEvent} event
     */
    pointedAt(event) {
        const offset = event.clientX - this.root.getBoundingClientRect().left - this.left;
        const [from, to] = this.picture.x;
        return from + (offset / (this.size.width - this.left - MARGIN.right)) * (to - from);
    }

    /** @param {Picture} picture a bare one has no labels along x */
    draw(picture) {
        this.picture = picture;
        const {
            x: [from, to],
            layers,
            log = false,
            bare,
        } = picture;
        const width = this.size.width - this.left - MARGIN.right;
        const height = this.size.height - MARGIN.top - (bare ? MARGIN.top : MARGIN.bottom);
        const warp = log ? Math.log10 : Number;
        const range = valueRange(layers, warp);
        if (!range || width <= 0 || height <= 0) {
            fill(this.canvas, shape("text", { class: "empty", x: "50%", y: "50%" }, "No data yet"));
            return;
        }
        /** @type {Scale} */
        const across = (x) => ((x - from) / (to - from || 1)) * width;
        /** @type {Scale} */
        const up = (value) => {
            const share = (range[1] - warp(value)) / (range[1] - range[0]);
            return Math.max(-1, Math.min(2, share)) * height;
        };
        const xs = ticksBetween(from, to, width / (24 + 14 * formatCount(to).length), 1);
        const ys = valueTicks(range, height / 36, log);
        const grid =
            xs.map((x) => `M${Math.round(across(x)) + 0.5} 0V${height}`).join("") +
            ys.map((y) => `M0 ${Math.round(up(y)) + 0.5}H${width}`).join("");
        fill(
            this.canvas,
            shape(
                "g",
                { transform: `translate(${this.left} ${MARGIN.top})` },
                shape("path", { class: "grid", d: grid }),
                ...ys.map((y) => valueLabel(y, up(y), this.left)),
                ...xs
                    .filter((x) => !bare && across(x) < width - 3 * formatCount(x).length + 10)
                    .map((x) =>
                        shape(
                            "text",
                            { x: across(x), y: height + 15 },
                            formatCount(x).replace("-", "−"),
                        ),
                    ),
                shape(
                    "svg",
                    { width, height },
                    ...layers.map((layer) =>
                        shape("path", {
                            class: `${layer.name} ${layer.form ?? (layer.high ? "area" : "line")}`,
                            d: outline(layer, across, up),
                            transform: "scale(0.1)",
                        }),
                    ),
                ),
            ),
        );
    }
}

/**
 * A layer that shows nothing, and makes the scale take in its values.
 * @param {...number} values
 * @returns {Layer}
 */
export function including(...values) {
    return { name: "unseen", x: [], low: values };
}

/**
 * An entry of a legend.
 * @param {string} name a layer's
 * @param {string} label
 * @param {string} [value]
 */
export function key(name, label, value) {
    return element("span", "key", element("i", name), label, value && element("b", {}, value));
}
