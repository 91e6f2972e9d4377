// The correlation tests of one output, against one input at a time.
import { Choices, card, element, fill, refresh } from "../dom.js";
import { key } from "../plot/chart.js";
import { Figure } from "../plot/figure.js";
import { formatNumber, verdictMark } from "../format.js";

/** @typedef {import("../plot/chart.js").Layer} Layer */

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
 * @returns {import("../plot/chart.js").Picture}
 */
function correlationPicture({ test, lags, values, band, limit, applicable, passed }) {
    /** @type {(ink: string, wanted: (lag: number, size: number) => boolean) => Layer} */
    const stems = (ink, wanted) => ({
        ink,
        form: "stems",
        // A residual's correlation with itself is 1, which would flatten the rest.
        low: lags.map((lag, i) =>
            (test !== "ee" || lag > 0) && wanted(lag, Math.abs(values[i] ?? 0)) ? values[i] : null,
        ),
    });
    /** @type {(value: number) => number[]} */
    const level = (value) => lags.map(() => value);
    if (band === null || limit === null) {
        return { x: [], layers: [], bare: true, empty: "Too few samples" };
    }
    return {
        x: lags,
        window: [lags[0] - 1, lags[lags.length - 1] + 1],
        layers: [
            { ink: "predicted", form: "band", low: level(-band), high: level(band) },
            { ink: "soft", form: "dashed", low: level(limit) },
            { ink: "soft", form: "dashed", low: level(-limit) },
            stems("unjudged", (lag) => lag < 0 || !applicable),
            stems("predicted", (lag) => lag >= 0 && applicable),
            stems("failed", (lag, size) => size > limit && lag >= 0 && applicable && !passed),
        ],
    };
}

/**
 * @param {Figure} figure
 * @param {Test} test
 * @param {boolean} judged
 */
function drawTest(figure, test, judged) {
    const [symbol, pass, failure] = TESTS[test.test] ?? [test.test];
    const outcome = test.passed ? "adequate" : "inadequate";
    const counts = judged && test.applicable;
    const unjudged = judged ? "Does not apply here" : "Not judged";
    figure.root.className = counts ? outcome : "unjudged";
    figure.draw(
        correlationPicture({ ...test, applicable: counts }),
        `φ(${symbol}) against lag`,
        (i) => `lag ${test.lags[i]}: ${formatNumber(test.values[i], "", 3)}`,
        counts && verdictMark(outcome),
        element("h3", {}, counts ? [failure, pass][Number(test.passed)] : unjudged),
    );
}

/**
 * As narxctl sums them up.
 * @param {Test[]} tests
 */
function tally(tests) {
    const applicable = tests.filter((test) => test.applicable);
    const failed = applicable
        .filter((test) => !test.passed)
        .map(({ test, input }) => (input ? `${test} of ${input}` : test));
    const failing = failed.length ? `; failing: ${failed.join(", ")}` : "";
    const count = applicable.length;
    return count ? `${count - failed.length} of ${count} pass${failing}` : "";
}

export class Correlations {
    /** @param {import("./session.js").Scene} scene */
    constructor(scene) {
        this.inputs = scene.columns.inputs.map(({ name }) => name);
        /** @type {string | undefined} */
        this.chosen = undefined;
        /** @type {Figure[]} */
        this.figures = [];
        this.chooser = new Choices(this.inputs.length, (index) => {
            this.chosen = this.inputs[index];
            scene.redraw("all");
        });
        this.tally = element("p", "note");
        this.row = element("div", "figures");
        const legend = element(
            "div",
            "legend",
            key("interval", "95% band"),
            key("limit", "limit for the verdict"),
            key("unjudged", "not judged"),
        );
        this.root = card(
            "correlations",
            ["Correlation tests", legend],
            this.tally,
            this.chooser.root,
            this.row,
        );
    }

    /** @param {Output} output */
    draw({ tests = [], verdict }) {
        const failing = tests.filter((test) => !test.passed).map((test) => test.input);
        const input = this.chosen ?? failing.find(Boolean) ?? this.inputs[0];
        const shown = tests.filter((test) => test.input === null || test.input === input);
        if (shown.length !== this.figures.length) {
            this.figures = shown.map(() => new Figure("Correlation against lag"));
            fill(this.row, ...this.figures.map((figure) => figure.root));
        }
        // Without a verdict, a failed test means that there was too little to judge by.
        const judged = verdict !== "undecided";
        const labels = this.inputs.map((name) => [
            judged && failing.includes(name) && verdictMark("inadequate"),
            name,
        ]);
        this.chooser.show(labels, this.inputs.indexOf(input));
        refresh(this.tally, judged && tally(tests));
        shown.forEach((test, i) => drawTest(this.figures[i], test, judged));
    }
}
