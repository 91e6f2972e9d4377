// One plot of a stack that shares an axis of samples, under its legend.
import { firstSeq, lastSeq, middleSeq, rowCount } from "../data/trace.js";
import { element, refresh } from "../dom.js";
import { Chart, key } from "../plot/chart.js";
import { formatValue, isKnown, unitBeside } from "../format.js";

/** @typedef {import("../data/trace.js").Point} Point */
/** @typedef {import("../plot/chart.js").Layer} Layer */

/**
 * A series is one column, or an interval around one or around zero.
 * @typedef {object} Series
 * @property {string} ink
 * @property {string} [label] in the legend, where it hides and shows the series
 * @property {number} [column]
 * @property {number} [sigma] the column of the interval's standard deviation
 * @property {boolean} [follows] as in a Layer
 *
 * @typedef {object} StripPlan
 * @property {string} id
 * @property {string} title
 * @property {string} unit
 * @property {Series[]} series
 * @property {(import("../plot/chart.js").Mark & {label: string})[]} marks
 * @property {number[]} [including]
 */

export const DEVIATIONS_95 = 1.96;
const MOST_DOTS = 80;

/**
 * The points, with null wherever results are missing between two.
 * @param {Point[]} points
 */
export function withBreaks(points) {
    return points.flatMap((point, i) =>
        i && firstSeq(point) > lastSeq(points[i - 1]) + 1 ? [null, point] : [point],
    );
}

/** @param {(Point | null)[]} points */
export function placesOf(points) {
    return points.map((point, i) => middleSeq(/** @type {Point} */ (point ?? points[i - 1])));
}

/**
 * @param {Point | null | undefined} point
 * @param {Series} series
 * @param {"low" | "high"} side
 */
function valueOf(point, { column, sigma }, side) {
    const value = column === undefined ? 0 : (point?.[side][column] ?? NaN);
    const reach = sigma === undefined ? 0 : DEVIATIONS_95 * (point?.high[sigma] ?? NaN);
    return side === "low" ? value - reach : value + reach;
}

/**
 * @param {(Point | null)[]} points
 * @param {Series[]} series
 * @returns {Layer[]}
 */
export function layersOf(points, series) {
    const isReduced = points.some((point) => point && rowCount(point) > 1);
    return series.map((each) => {
        const isBand = each.sigma !== undefined;
        /** @type {(side: "low" | "high") => number[]} */
        const values = (side) => points.map((point) => valueOf(point, each, side));
        const line = each.ink === "measured" ? "broad" : "line";
        const exact = isBand ? "band" : points.length > MOST_DOTS ? line : "dotted";
        return {
            ink: isBand ? "predicted" : each.ink,
            form: isReduced ? (isBand ? "shade" : "ranges") : exact,
            low: values("low"),
            high: isReduced || isBand ? values("high") : undefined,
            follows: each.follows,
        };
    });
}

export class Strip {
    /**
     * @param {StripPlan} plan
     * @param {(ink: string) => void} toggle
     */
    constructor(plan, toggle) {
        this.plan = plan;
        this.chart = new Chart(plan.title);
        this.title = element("span", "key title");
        this.marks = element("span", "marks");
        this.values = plan.series.map(() => element("b"));
        this.labels = plan.series.map(() => element("span"));
        this.keys = plan.series.map(({ ink, label }, i) =>
            label
                ? element(
                      "button",
                      { type: "button", className: "key", onclick: () => toggle(ink) },
                      element("i", ink),
                      this.labels[i],
                      this.values[i],
                  )
                : element("span", "key", this.values[i]),
        );
        const legend = element("div", "legend", this.title, ...this.keys, this.marks);
        this.root = element("div", `strip ${plan.id.split(" ")[0]}`, legend, this.chart.root);
    }

    /**
     * @param {StripPlan} plan
     * @param {Set<string>} hidden
     */
    showLegend(plan, hidden) {
        const { title, unit, series, marks } = (this.plan = plan);
        refresh(this.title, element("h3", {}, title), unitBeside(title, unit));
        refresh(this.marks, ...marks.map(({ ink, label, x }) => x.length > 0 && key(ink, label)));
        series.forEach(({ ink, label }, i) => {
            refresh(this.labels[i], label);
            this.keys[i].ariaPressed = label ? String(!hidden.has(ink)) : null;
        });
    }

    /**
     * Returns the same in words.
     * @param {Point | undefined} point
     */
    showValues(point) {
        const [least, most] = this.chart.range ?? [0, 1];
        const readings = this.plan.series.map(({ column, sigma, label }, i) => {
            const ends =
                sigma === undefined
                    ? [point?.low[column ?? -1], point?.high[column ?? -1]]
                    : [Number((DEVIATIONS_95 * (point?.high[sigma] ?? NaN)).toPrecision(3))];
            const texts = new Set(ends.map((value) => formatValue(value, most - least)));
            const sign = sigma !== undefined && isKnown(ends[0]) ? "±" : "";
            const isRead = point && (label || sigma === undefined);
            const text = isRead ? sign + [...texts].join(" to ") : "";
            refresh(this.values[i], text);
            return text && `${label ?? ""} ${text}`.trim();
        });
        return `${this.plan.title}: ${readings.filter(Boolean).join(", ")}`;
    }
}
