// Measured against predicted, the residuals and the inputs, over one axis of samples.
import { card, element, fill, refresh } from "./dom.js";
import { Plot, including, key } from "./plot.js";
import { AFTER_GAP, OUT_OF_RANGE, SPIKE } from "./trace.js";
import { formatCount, formatNumber } from "./words.js";

/** @typedef {import("./trace.js").Trace} Trace */
/** @typedef {import("./plot.js").Layer} Layer */

const INPUTS_SHOWN = 4;

/** A plot under its legend. */
class Strip {
    /** @param {string} name */
    constructor(name) {
        this.plot = new Plot(name);
        this.legend = element("div", "legend");
        this.root = element("div", `strip strip-${name}`, this.legend, this.plot.root);
    }
}

export class Signals {
    /**
     * @param {string[]} inputs their names
     * @param {Node} controls
     * @param {() => void} redraw
     */
    constructor(inputs, controls, redraw) {
        this.inputs = inputs;
        this.firstInput = 0;
        /** @type {number | null} */
        this.pointed = null;
        this.output = new Strip("output");
        this.residuals = new Strip("residuals");
        this.inputStrips = inputs.slice(0, INPUTS_SHOWN).map(() => new Strip("input"));
        this.note = element("span", "note");
        const strips = element(
            "div",
            "strips",
            ...[this.output, this.residuals, ...this.inputStrips].map((strip) => strip.root),
        );
        strips.onpointermove = strips.onpointerleave = (event) => {
            this.pointed = event.type === "pointermove" ? this.output.plot.pointedAt(event) : null;
            redraw();
        };
        const pages = inputs.length > INPUTS_SHOWN && this.inputPages(redraw);
        this.root = card("signals", ["Measured and predicted", this.note, pages, controls], strips);
    }

    /** @param {() => void} redraw */
    inputPages(redraw) {
        const pages = element("select", { ariaLabel: "Inputs shown" });
        for (let next = 0; next < this.inputs.length; next += INPUTS_SHOWN) {
            const first = Math.min(next, this.inputs.length - INPUTS_SHOWN);
            pages.add(new Option(`Inputs ${first + 1} to ${first + INPUTS_SHOWN}`, String(first)));
        }
        pages.onchange = () => {
            this.firstInput = Number(pages.value);
            redraw();
        };
        return pages;
    }

    /**
     * @param {Trace} trace
     * @param {Status} status
     * @param {number} output
     */
    draw(trace, status, output) {
        const { pointed } = this;
        const point =
            pointed === null ? -1 : trace.seq.findIndex((seq) => seq + trace.step / 2 >= pointed);
        const cursor = point < 0 ? [] : [trace.seq[point]];
        /** @type {(column: number) => string} */
        const read = (column) =>
            [
                ...new Set(
                    [trace.low, trace.high].map((rows) =>
                        point < 0 ? "" : formatNumber(rows[point][column], "", 5),
                    ),
                ),
            ].join(" to ");
        /** @type {(strip: Strip, layers: Layer[], ...legend: (Node | false)[]) => void} */
        const show = (strip, layers, ...legend) => {
            layers.push({ name: "cursor", form: "rules", x: cursor });
            const bare = strip !== (this.inputStrips.at(-1) ?? this.residuals);
            strip.plot.draw({ x: trace.range, layers, bare });
            refresh(strip.legend, ...legend);
        };

        const { measured, predicted, residual, sigma, simulated } = trace.outputColumns(output);
        const name = trace.layout.columns[measured];
        const [spikes, gaps, outside] = [SPIKE, AFTER_GAP, OUT_OF_RANGE].map((f) =>
            trace.flagged(f),
        );
        show(
            this.output,
            [
                { ...trace.interval(sigma, predicted), clipped: true },
                { name: "gap", form: "rules", x: gaps },
                trace.layer("measured", measured),
                ...(simulated < 0
                    ? []
                    : [{ ...trace.layer("simulated", simulated), clipped: true }]),
                { ...trace.layer("predicted", predicted), clipped: true },
                { name: "spike", form: "marks", x: spikes },
            ],
            channelTitle(name, status.outputs[name].unit),
            key("measured", "measured", read(measured)),
            key("predicted", "predicted", read(predicted)),
            simulated >= 0 && key("simulated", "free run", read(simulated)),
            key("interval", "95% interval"),
            spikes.length > 0 && key("spike", "spike"),
            gaps.length > 0 && key("gap", "gap"),
        );

        const reach = usualSize(trace.layer("residual", residual));
        show(
            this.residuals,
            [
                including(-reach, reach),
                { ...trace.interval(sigma), clipped: true },
                { ...trace.layer("residual", residual), clipped: true },
            ],
            channelTitle("Residual", status.outputs[name].unit, read(residual)),
        );

        this.inputStrips.forEach((strip, i) => {
            const input = this.inputs[this.firstInput + i];
            const column = trace.inputColumn(this.firstInput + i);
            const marked = i === 0 ? outside : [];
            show(
                strip,
                [trace.layer("input", column), { name: "outside", form: "marks", x: marked }],
                channelTitle(input, status.inputs[input].unit, read(column)),
                marked.length > 0 && key("outside", "an input is outside the range learnt"),
            );
        });
        fill(
            this.note,
            cursor.length
                ? `sample ${formatCount(cursor[0])}`
                : trace.step > 1 &&
                      `least and greatest of every ${formatCount(trace.step)} samples`,
        );
    }
}

/**
 * @param {string} name
 * @param {string} unit
 * @param {string} [value]
 */
function channelTitle(name, unit, value) {
    return element("span", "key", element("h3", {}, name), unit, value && element("b", {}, value));
}

/**
 * A size that nearly all values keep within, so that one spike or the first guesses of a new model
 * run off the plot and do not flatten the rest.
 * @param {Layer} layer
 */
function usualSize({ low = [], high = [] }) {
    const known = [...low, ...high].filter((value) => value !== null);
    const sizes = Float64Array.from(known, (value) => Math.abs(Number(value))).sort();
    return 1.3 * sizes[Math.floor(sizes.length * 0.97)];
}
