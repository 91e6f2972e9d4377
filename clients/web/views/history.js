// The size of an output's errors through its whole history. Pointing at it moves the plots there.
import { element, refresh } from "../dom.js";
import { Chart, RIGHT_PIXELS, key } from "../plot/chart.js";
import { timeTicks } from "../plot/ticks.js";
import { placesOf, withBreaks } from "./strip.js";

/** @typedef {import("../data/trace.js").Point} Point */

const LEFT_PIXELS = 58;
/** Errors smaller than this share of the usual are drawn at it: on this scale they have no floor. */
const FLOOR = 0.3;

/**
 * @param {(Point | null)[]} points
 * @param {number} column
 */
function largestErrors(points, column) {
    const sizes = points.map((point) =>
        Math.max(-(point?.low[column] ?? NaN), point?.high[column] ?? NaN),
    );
    const sorted = Float64Array.from(sizes.filter((size) => size > 0)).sort();
    return sizes.map((size) =>
        size >= 0 ? Math.max(size, FLOOR * sorted[sorted.length >> 1]) : NaN,
    );
}

export class HistoryStrip {
    /** @param {import("./session.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.chart = new Chart("Error history");
        this.legend = element("div", "legend");
        this.window = element("div", "window");
        /** @type {Interval} */
        this.extent = [0, 1];
        const surface = element("div", "surface", this.chart.root, this.window);
        this.root = element("div", "history", this.legend, surface);
        this.root.style.setProperty("--left", `${LEFT_PIXELS}px`);
        surface.onpointerdown = surface.onpointermove = (event) => {
            const isTouchDown = event.type === "pointerdown" && event.pointerType === "touch";
            if (event.buttons === 1 && !isTouchDown) {
                this.moveTo(event.clientX);
            }
        };
        surface.onclick = (event) => this.moveTo(event.clientX);
    }

    /** @param {number} clientX */
    moveTo(clientX) {
        const { explorer } = this.scene;
        const [[from, to], [first, last]] = [explorer.range, explorer.extent];
        // A pixel here may be thousands of samples, and the view must take in what was pointed at.
        const pixel = (last - first) / this.chart.root.clientWidth;
        const width = to - from < last - first ? to - from : (last - first) / 10;
        explorer.centre(this.chart.placeAt(clientX), Math.max(width, 12 * pixel));
    }

    /** @param {Status} status */
    draw(status) {
        const { explorer, columns, output, clock } = this.scene;
        const { name, residual } = columns.outputs[output];
        const points = explorer.overview;
        const broken = withBreaks(points);
        const pixels = this.chart.root.clientWidth - LEFT_PIXELS - RIGHT_PIXELS;
        this.extent = explorer.extent;
        refresh(
            this.legend,
            element(
                "span",
                "key title",
                element("h3", {}, "Error history"),
                status.outputs[name].unit,
            ),
            key("residual", "largest error one step ahead"),
            key("interval", "in view above"),
        );
        this.chart.draw({
            x: placesOf(broken),
            window: this.extent,
            layers: [{ ink: "residual", form: "line", low: largestErrors(broken, residual) }],
            ticks: timeTicks(points, clock, this.extent, pixels),
            logY: true,
            left: LEFT_PIXELS,
        });
    }

    drawWindow() {
        const [first, last] = this.extent;
        const [from, to] = this.scene.explorer.range.map((seq) =>
            Math.max(0, Math.min(1, (seq - first) / (last - first))),
        );
        this.window.style.setProperty("--at", from.toFixed(4));
        this.window.style.setProperty("--width", (to - from).toFixed(4));
    }
}
