// How the plant answers each input: in figures, and as step, Bode and steady curves.
import { Choices, card, element, fill, refresh, table } from "../dom.js";
import { key } from "../plot/chart.js";
import { Figure } from "../plot/figure.js";
import { formatNumber, formatValue, isKnown, sentence, unitBeside } from "../format.js";
import { DEVIATIONS_95 } from "./strip.js";

/**
 * @typedef {object} Curve
 * @property {string} title
 * @property {string} unit
 * @property {string} axis what x is
 * @property {string} axisUnit
 * @property {Value[]} x
 * @property {Value[]} values
 * @property {Value[]} sigma
 * @property {boolean} [logX]
 * @property {boolean} [logY]
 * @property {number[]} [including]
 */

/**
 * A line with its 95% band.
 * @param {Figure} figure
 * @param {Curve} curve
 */
export function drawCurve(figure, curve) {
    const { title, unit, axis, axisUnit, values, sigma, logX, logY, including } = curve;
    const x = curve.x.map(Number);
    /** @type {(reach: number) => number[]} */
    const side = (reach) => values.map((value, i) => (value ?? NaN) + reach * (sigma[i] ?? NaN));
    // On a logarithmic scale, a band that takes in zero reaches the bottom.
    const low = side(-DEVIATIONS_95).map((edge, i) =>
        logY ? Math.max(edge, (values[i] ?? NaN) / 100) : edge,
    );
    /** @type {(i: number) => string} */
    const read = (i) => {
        const reach = DEVIATIONS_95 * (sigma[i] ?? NaN);
        const value = formatValue(values[i], 100 * reach || Infinity);
        const band = isKnown(reach) ? ` ± ${formatNumber(reach, "", 2)}` : "";
        return `${`${formatValue(x[i], Infinity)} ${axisUnit}`.trim()}: ${value}${band} ${unit}`;
    };
    /** @type {import("../plot/chart.js").Layer[]} */
    const layers = [
        { ink: "predicted", form: "band", low, high: side(DEVIATIONS_95), follows: logY },
        { ink: "predicted", form: "line", low: values },
    ];
    figure.draw(
        { x, layers, logX, logY, including },
        [axis, unitBeside(axis, axisUnit)].filter(Boolean).join(", "),
        read,
        element("h3", {}, title),
        element("span", "note", unitBeside(title, unit)),
    );
}

/**
 * @param {PlantResponse} response
 * @param {string} output
 * @param {string} input
 * @returns {Curve[]}
 */
function curvesOf({ time_unit, outputs }, output, input) {
    const { unit, inputs } = outputs[output];
    const { step, frequency: bode, steady, unit: inputUnit } = inputs[input];
    const ratio = inputUnit ? `${unit || 1}/${inputUnit}` : unit;
    const axisUnit = time_unit === "s" ? "Hz" : "cycles a sample";
    const byFrequency = { axis: "frequency", axisUnit, x: bode?.frequency ?? [], logX: true };
    return [
        step && {
            ...step,
            title: `After a step of 1 ${inputUnit}`.trim(),
            unit,
            axis: "time",
            axisUnit: time_unit,
            x: step.time,
            including: [0],
        },
        bode && {
            ...byFrequency,
            title: "Gain",
            unit: ratio,
            values: bode.magnitude,
            sigma: bode.magnitude_sigma,
            logY: true,
        },
        bode && {
            ...byFrequency,
            title: "Phase",
            unit: "degrees",
            values: bode.phase,
            sigma: bode.phase_sigma,
        },
        steady && {
            title: "At rest",
            unit,
            axis: input,
            axisUnit: inputUnit,
            x: steady.input,
            values: steady.output,
            sigma: steady.sigma,
        },
    ].flatMap((curve) => curve ?? []);
}

/**
 * @param {OutputResponse} found
 * @param {Verdict | undefined} verdict
 */
function setting({ linear, point, out_of_range }, verdict) {
    const at = Object.entries(point).map(([name, value]) => `${name} ${formatNumber(value)}`);
    return [
        element("p", "note", linear ? "The same at every point." : `At ${at.join(", ")}.`),
        out_of_range && element("p", "caution", "That is outside the range learnt."),
        verdict !== "adequate" &&
            element("p", "caution", "The model is not adequate, so these figures may be wrong."),
    ];
}

export class ResponseCard {
    /** @param {import("./session.js").Scene} scene */
    constructor(scene) {
        const { inputs } = scene.columns;
        this.scene = scene;
        /** @type {number | undefined} */
        this.chosen = undefined;
        /** @type {Figure[]} */
        this.figures = [];
        /** @type {unknown[]} What it was last drawn from. */
        this.sources = [];
        this.chooser = new Choices(scene.isPaper ? 0 : inputs.length, (index) => {
            this.chosen = index;
            this.draw();
        });
        this.findings = element("div", "findings");
        this.row = element("div", "curves");
        this.root = card(
            "response",
            ["Response", element("div", "legend", key("interval", "95% band"))],
            this.findings,
            this.chooser.root,
            this.row,
        );
    }

    draw() {
        const { response, status, columns, output, isPaper } = this.scene;
        const { name } = columns.outputs[output];
        const verdict = status?.outputs[name].verdict;
        // A live page is drawn far more often than its response changes.
        const sources = [response, output, this.chosen, verdict];
        if (sources.every((source, i) => source === this.sources[i])) {
            return;
        }
        this.sources = sources;
        const found = typeof response === "object" ? response.outputs[name] : undefined;
        this.root.hidden = !columns.inputs.length || !response;
        this.chooser.root.hidden = !found || this.chooser.buttons.length < 2;
        if (typeof response !== "object" || !found) {
            refresh(this.findings, element("p", "note", sentence(String(response))));
            fill(this.row);
            this.figures = [];
            return;
        }
        const names = columns.inputs.map((input) => input.name);
        const rows = names.map((input) => [input, found.inputs[input].summary]);
        refresh(
            this.findings,
            table([["Input", "Gain, time constants and dead time"]], rows),
            ...setting(found, verdict),
        );

        const shares = names.map((input) => found.inputs[input].share ?? 0);
        const chosen = this.chosen ?? shares.indexOf(Math.max(...shares));
        this.chooser.show(
            names.map((input) => [input]),
            chosen,
        );
        const moving = names.filter((input) => found.inputs[input].finding !== "no_effect");
        const shown = isPaper ? moving : [names[chosen]];
        const groups = shown.map((input) => curvesOf(response, name, input));
        const curves = groups.flat();
        if (curves.length !== this.figures.length) {
            const figures = groups.map((group) => group.map(({ title }) => new Figure(title)));
            this.figures = figures.flat();
            fill(
                this.row,
                ...figures.flatMap((group, i) => [
                    isPaper && names.length > 1 && element("h3", {}, shown[i]),
                    element("div", "figures", ...group.map((figure) => figure.root)),
                ]),
            );
        }
        curves.forEach((curve, i) => drawCurve(this.figures[i], curve));
    }
}
