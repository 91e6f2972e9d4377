// The correlation tests of one output, against one input at a time.
import { card, choices, element, fill, refresh } from "./dom.js";
import { Plot, key } from "./plot.js";
import { verdictMark } from "./words.js";

/** @typedef {import("./plot.js").Layer} Layer */

/** @type {Record<string, string[]>} Each test's symbol, and what a pass and a failure mean. */
const TESTS = {
    ee: ["e, e", "Residuals are random", "Residuals have a pattern"],
    ue: ["u, e", "Input's effect is captured", "Input's effect is missed"],
    eeu: ["eu, e", "Noise ignores the input", "Noise depends on the input"],
    u2e: ["u², e", "No even terms left", "Even terms are missed"],
    u2e2: ["u², e²", "Error size ignores the input", "Error size follows the input"],
    e2e: ["e², e", "No even terms left", "Even terms are missed"],
    e2e2: ["e², e²", "Error size is steady", "Large errors come in runs"],
};

/**
 * @param {Test} test
 * @returns {import("./plot.js").Picture}
 */
function correlationPicture({ test, lags, values, band, limit, applicable, passed }) {
    /** @type {[number, number]} */
    const x = [(lags[0] ?? 0) - 1, (lags.at(-1) ?? 0) + 1];
    /** @type {(name: string, wanted: (lag: number, size: number) => boolean) => Layer} */
    const stems = (name, wanted) => {
        const kept = [...lags.keys()].filter((i) => wanted(lags[i], Math.abs(values[i] ?? NaN)));
        // A residual's correlation with itself is 1, which would flatten the rest.
        const shown = kept.filter((i) => test !== "ee" || lags[i] > 0);
        return {
            name,
            form: "stems",
            x: shown.map((i) => lags[i]),
            low: shown.map((i) => values[i]),
        };
    };
    const layers =
        band === null || limit === null
            ? []
            : [
                  { name: "interval", x, low: [-band, -band], high: [band, band] },
                  { name: "limit", x, low: [limit, limit] },
                  { name: "limit", x, low: [-limit, -limit] },
                  stems("unjudged", (lag, size) => size >= 0 && (lag < 0 || !applicable)),
                  stems("judged", (lag, size) => size >= 0 && lag >= 0 && applicable),
                  stems("failed", (lag, size) => size > limit && lag >= 0 && applicable && !passed),
              ];
    return { x, layers };
}

class Correlation {
    constructor() {
        this.plot = new Plot("correlation against lag", 42);
        this.caption = element("figcaption");
        this.root = element("figure", {}, this.caption, this.plot.root);
    }

    /**
     * @param {Test} test
     * @param {boolean} judged
     */
    draw(test, judged) {
        const [symbol, pass, failure] = TESTS[test.test] ?? [test.test];
        const outcome = test.passed ? "adequate" : "inadequate";
        const counts = judged && test.applicable;
        const unjudged = judged ? "Does not apply here" : "Not judged";
        const finding = counts ? [failure, pass][Number(test.passed)] : unjudged;
        this.root.className = counts ? outcome : "unjudged";
        refresh(
            this.caption,
            counts && verdictMark(outcome),
            element("h3", { title: finding }, finding),
            element("span", "note", `φ(${symbol})`),
        );
        this.plot.draw(correlationPicture({ ...test, applicable: counts }));
    }
}

export class Correlations {
    /**
     * @param {string[]} inputs their names
     * @param {() => void} redraw
     */
    constructor(inputs, redraw) {
        this.inputs = inputs;
        this.redraw = redraw;
        /** @type {string | undefined} */
        this.chosen = undefined;
        /** @type {Correlation[]} */
        this.figures = [];
        this.chooser = element("div");
        this.row = element("div", "figures");
        this.root = card(
            "correlations",
            [
                "Correlation tests",
                element(
                    "div",
                    "legend",
                    key("interval", "95% band"),
                    key("limit", "limit for the verdict"),
                    key("unjudged", "not judged"),
                ),
                this.chooser,
            ],
            this.row,
        );
    }

    /** @param {Output} output */
    draw({ tests = [], verdict }) {
        const failing = tests.filter((test) => !test.passed).map((test) => test.input);
        const input = this.chosen ?? failing.find(Boolean) ?? this.inputs[0];
        const shown = tests.filter((test) => test.input === null || test.input === input);
        if (shown.length !== this.figures.length) {
            this.figures = shown.map(() => new Correlation());
            fill(this.row, ...this.figures.map((figure) => figure.root));
        }
        // Without a verdict, a failed test means that there was too little to judge by.
        const judged = verdict !== "undecided";
        shown.forEach((test, i) => this.figures[i].draw(test, judged));
        const labels = this.inputs.map((name) => [
            judged && failing.includes(name) && verdictMark("inadequate"),
            name,
        ]);
        refresh(
            this.chooser,
            labels.length > 1 &&
                choices(labels, this.inputs.indexOf(input), (i) => {
                    this.chosen = this.inputs[i];
                    this.redraw();
                }),
        );
    }
}
