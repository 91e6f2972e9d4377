// What each plot of the stack shows, and what is marked on it.
import { flagsByChannel } from "../data/flags.js";
import { AFTER_GAP, OUT_OF_RANGE } from "../data/columns.js";
import { hasFlag, middleSeq } from "../data/trace.js";
import { isKnown } from "../format.js";

/** @typedef {import("../data/trace.js").Point} Point */
/** @typedef {import("./strip.js").StripPlan} StripPlan */
/** @typedef {import("./strip.js").Series} Series */

/**
 * @param {string} ink
 * @param {import("../plot/chart.js").Mark["form"]} form
 * @param {string} label
 * @param {Point[]} [points]
 */
function mark(ink, form, label, points = []) {
    return { ink, form, label, x: points.map(middleSeq) };
}

/**
 * @param {import("../data/columns.js").OutputColumns} output
 * @param {number} stepsAhead
 * @returns {Series[]}
 */
function outputSeries({ measured, predicted, sigma, simulated, ahead }, stepsAhead) {
    return [
        { ink: "interval", label: "95% interval", column: predicted, sigma, follows: true },
        { ink: "measured", label: "measured", column: measured },
        { ink: "predicted", label: "predicted", column: predicted, follows: true },
        { ink: "ahead", label: `${stepsAhead || "k"} steps ahead`, column: ahead, follows: true },
        { ink: "simulated", label: "free run", column: simulated, follows: true },
    ].filter(({ column }) => column >= 0);
}

/**
 * @param {import("./session.js").Scene} scene
 * @param {Status} status
 * @param {Point[]} points
 * @returns {StripPlan[]}
 */
export function stripPlans({ columns, explorer, output: index }, status, points) {
    const output = columns.outputs[index];
    const { unit } = status.outputs[output.name];
    const { spikes, outside, unplaced } = flagsByChannel(explorer.earlier, points, columns, status);
    /** @type {(flag: number) => Point[]} */
    const flagged = (flag) => points.filter((point) => hasFlag(point, flag));
    /** @param {import("../data/columns.js").ChannelColumns} channel */
    const faults = ({ name, measured }) => [
        mark("spike", "top", "spike", spikes.get(name)),
        mark(
            "missing",
            "bottom",
            "missing",
            points.filter(({ low, holes }) => holes?.[measured] || !isKnown(low[measured])),
        ),
    ];
    const gaps = mark("gap", "rule", "gap", flagged(AFTER_GAP));
    const error = { unit, marks: [], including: [0] };
    return [
        {
            id: "output",
            title: output.name,
            unit,
            series: outputSeries(output, status.settings?.ahead),
            marks: [
                gaps,
                mark("outside", "top", "extrapolating", flagged(OUT_OF_RANGE)),
                mark("spike", "rule", "spike in some channel", unplaced),
                ...faults(output),
            ],
        },
        {
            ...error,
            id: "residual",
            title: "Error one step ahead",
            series: [
                { ink: "interval", sigma: output.sigma, follows: true },
                { ink: "residual", column: output.residual },
            ],
        },
        {
            ...error,
            id: "simulation",
            title: "Error of the free run",
            series: [{ ink: "simulated", column: output.simulationError }],
        },
        ...columns.inputs.map((input, i) => ({
            id: `input ${i + 1}`,
            title: input.name,
            unit: status.inputs[input.name].unit,
            series: [{ ink: "input", column: input.measured }],
            marks: [
                mark("outside", "top", "outside the range learnt", outside.get(input.name)),
                ...faults(input),
            ],
        })),
    ].filter(({ id }) => id !== "simulation" || output.simulated >= 0);
}
