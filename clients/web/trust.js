// The answer to "can I trust this model?": the verdict, its reasons, and the fit beside baselines.
import { element } from "./dom.js";
import { fitBar, formatCount, formatDuration, formatNumber, verdictMark } from "./words.js";

const HEADLINES = {
    adequate: "Model adequate",
    inadequate: "Model inadequate",
    undecided: "Model not proven",
};

/** @type {Record<string, string>} */
const STATE_CAUTIONS = {
    poorly_excited: "The rig is barely moving, so the model learns nothing new.",
    recovering: "The model diverged, and is being learnt again.",
};

/**
 * What the verdict does not say, and yet bears on the predictions.
 * @param {Status} status
 * @param {Output} output
 * @param {boolean} outside whether an input is outside the range learnt
 */
function cautions(status, output, outside) {
    const drift = output.reference?.drift ?? 0;
    return [
        status.silent && `No sample has come for ${formatDuration(status.idle_s ?? 0)}.`,
        STATE_CAUTIONS[status.state],
        outside && "An input is outside the range learnt, so the model is extrapolating.",
        drift > 2 && `The reference model errs ${formatNumber(drift, "", 2)} times as much.`,
    ].flatMap((text) => (text ? [element("li", "caution", text)] : []));
}

/** @param {Output} output */
function grounds({ verdict, window, rmse, unit }) {
    const error = `RMS error ${formatNumber(rmse, unit)} over the last ${formatCount(window)} samples`;
    return {
        adequate: `${error}, with no pattern left that matters.`,
        inadequate: `${error}, with a pattern left in it that the model misses.`,
        undecided: rmse === null ? "" : `${error}.`,
    }[verdict];
}

/** @param {Output} output */
function response({ response_time: samples, forecasts, unit }) {
    if (!samples || !forecasts || forecasts.rmse === null) {
        return false;
    }
    return element(
        "p",
        "response",
        `The plant responds in about ${formatCount(samples)} samples. `,
        `Forecasts made ${formatCount(forecasts.steps)} ahead have had an RMS error of `,
        `${formatNumber(forecasts.rmse, unit)}.`,
    );
}

/**
 * @param {Output} output
 * @param {Fit} [freeRun]
 */
function comparison(output, freeRun) {
    const { ahead } = output;
    const horizons = ahead ? [output, ahead] : [output];
    /** @type {(label: string, fits: (Fit | undefined)[]) => Node} */
    const row = (label, fits) =>
        element(
            "tr",
            {},
            element("th", {}, label),
            ...fits.map((fit) =>
                element(
                    "td",
                    {
                        title: `RMS error ${formatNumber(fit?.rmse, output.unit)}`,
                    },
                    fitBar(fit?.fit),
                ),
            ),
        );
    const titles = ["1 step ahead", ahead && `${ahead.steps} steps ahead`, freeRun && "Free run"];
    return element(
        "table",
        "comparison",
        element(
            "thead",
            {},
            element(
                "tr",
                {},
                element("th", { title: "100% is exact, and 0% is no better than the mean" }, "Fit"),
                ...titles.map((title) => title && element("th", {}, title)),
            ),
        ),
        element(
            "tbody",
            {},
            row("This model", freeRun ? [...horizons, freeRun] : horizons),
            row(
                "Linear model",
                horizons.map((horizon) => horizon.linear),
            ),
            row(
                "Last value held",
                horizons.map((horizon) => horizon.last_value),
            ),
        ),
    );
}

/**
 * @param {Status} status
 * @param {string} name the output's
 * @param {boolean} outside whether an input is outside the range learnt
 * @param {Fit} [freeRun]
 */
export function trustPanel(status, name, outside, freeRun) {
    const output = status.outputs[name];
    const several = Object.keys(status.outputs).length > 1;
    return element(
        "section",
        `card trust ${output.verdict}`,
        verdictMark(output.verdict),
        element(
            "div",
            "reasons",
            element("h2", {}, HEADLINES[output.verdict], several && ` for ${name}`),
            element("p", {}, grounds(output)),
            response(output),
            element(
                "ul",
                {},
                ...cautions(status, output, outside),
                ...(output.advice ?? []).map((advice) => element("li", "advice", advice)),
            ),
        ),
        comparison(output, freeRun),
    );
}
