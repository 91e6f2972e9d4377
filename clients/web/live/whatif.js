// A forecast for inputs that the user sets. Nothing is sent to the rig.
import { element, refresh } from "../dom.js";
import { Figure } from "../plot/figure.js";
import { drawCurve } from "../views/response.js";
import { DEVIATIONS_95 } from "../views/strip.js";
import { counted, formatNumber, formatValue, unitBeside } from "../format.js";

/** A forecast spans this many of the plant's response times, unless the user says otherwise. */
const RESPONSE_TIMES = 5;
const [FEWEST_STEPS, MOST_STEPS] = [10, 10000];

export class WhatIf {
    /**
     * @param {import("./api.js").Api} api
     * @param {import("../views/session.js").Scene} scene
     */
    constructor(api, scene) {
        this.api = api;
        this.scene = scene;
        /** @type {Forecast & {seq: number, held: string} | string} Or why there is none. */
        this.forecast = "";
        this.fields = scene.columns.inputs.map(() =>
            element("input", { type: "number", step: "any" }),
        );
        this.notes = this.fields.map(() => element("span", "note"));
        this.steps = element("input", { type: "number", min: "2", max: String(MOST_STEPS) });
        this.figure = new Figure("Forecast");
        this.outcome = element("div", { className: "outcome", role: "status" });
        const form = element(
            "form",
            {},
            ...scene.columns.inputs.map(({ name }, i) =>
                element("label", {}, name, this.fields[i], this.notes[i]),
            ),
            element("label", {}, "Samples ahead", this.steps),
            element("button", {}, "Forecast"),
        );
        form.onsubmit = (event) => {
            event.preventDefault();
            this.run();
        };
        const title = this.fields.length ? "What if the inputs were held at…" : "From here on";
        this.root = element("div", "what-if", element("h3", {}, title), form, this.outcome);
        this.root.append(this.figure.root);
    }

    async run() {
        const { scene, fields, steps } = this;
        const values = fields.map((field) => Number(field.value || field.dataset.latest));
        const held = scene.columns.inputs.map(
            ({ name }, i) => `${name} ${formatValue(values[i], Infinity)}`,
        );
        try {
            const forecast = await this.api.call("forecast", {
                session: scene.title,
                steps: Number(steps.value || steps.placeholder),
                inputs: values.length ? [values] : undefined,
            });
            this.forecast = { ...forecast, held: held.join(", ") };
        } catch (error) {
            this.forecast = error instanceof Error ? error.message : String(error);
        }
        scene.redraw("all");
    }

    /** @param {Status} status */
    drawForm(status) {
        const { columns, explorer, output } = this.scene;
        columns.inputs.forEach(({ name, measured }, i) => {
            const { low, high, unit } = status.inputs[name];
            const latest = explorer.tail.findLast((point) => point.low[measured] !== null);
            const [least, most] = [latest?.low[measured], latest?.high[measured]];
            // A point that stands for several values does not tell which was the last.
            const isKnown = typeof least === "number" && least === most;
            this.fields[i].required = !isKnown;
            this.fields[i].dataset.latest = String(least);
            this.fields[i].placeholder = isKnown ? formatValue(least, Infinity) : "";
            const learnt = `learnt ${formatNumber(low)} to ${formatNumber(high)}`;
            refresh(this.notes[i], low === null ? unit : `${learnt} ${unitBeside(name, unit)}`);
        });
        const responseTime = status.outputs[columns.outputs[output].name].response_time ?? 0;
        const steps = Math.max(FEWEST_STEPS, RESPONSE_TIMES * responseTime);
        this.steps.placeholder = String(Math.min(MOST_STEPS, steps));
    }

    /** @param {Status} status */
    draw(status) {
        const { forecast, scene } = this;
        const { name } = scene.columns.outputs[scene.output];
        const { unit, verdict } = status.outputs[name];
        this.drawForm(status);
        this.figure.root.hidden = typeof forecast === "string";
        if (typeof forecast === "string") {
            refresh(this.outcome, element("p", "problem", forecast));
            return;
        }
        const { values, sigma } = forecast.outputs[name];
        const reach = DEVIATIONS_95 * (sigma.at(-1) ?? NaN);
        const end = `${formatValue(values.at(-1), 100 * reach)} ± ${formatNumber(reach, unit, 2)}`;
        const cautions = [
            forecast.unstable && "This forecast is unstable: do not use it.",
            forecast.out_of_range && "An input is outside the range learnt, so this is a guess.",
            verdict !== "adequate" && "The model is not adequate, so this may be wrong.",
        ];
        refresh(
            this.outcome,
            element(
                "p",
                {},
                `${forecast.held && `With ${forecast.held}, `}${name} would be `,
                element("b", {}, end),
                ` after ${counted(values.length, "sample")}.`,
            ),
            ...cautions.map((text) => text && element("p", "caution", text)),
        );
        drawCurve(this.figure, {
            title: name,
            unit,
            axis: `from sample ${forecast.seq.toLocaleString("en-US")}`,
            axisUnit: status.period ? "s" : "samples",
            x: values.map((_, i) => (i + 1) * (status.period ?? 1)),
            values,
            sigma,
        });
    }
}
