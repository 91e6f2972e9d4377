// Tables of an output's errors. Every figure is narxctl's, from the same reply, in the same digits.
import { element, table } from "../dom.js";
import { counted, fitBar, formatNumber } from "../format.js";

/**
 * @param {string} corner
 * @param {string[]} titles of the columns
 * @param {[string, (Fit | undefined)[]][]} rows
 * @param {string} unit
 */
function scoreTable(corner, titles, rows, unit) {
    const made = table(
        [
            [corner, ...titles],
            ["", ...titles.flatMap(() => [`RMSE${unit && `, ${unit}`}`, "Fit"])],
        ],
        rows.map(([title, fits]) => [
            title,
            ...fits.flatMap((fit) => [
                fit && formatNumber(fit.rmse),
                fit?.fit !== undefined && fitBar(fit.fit),
            ]),
        ]),
    );
    [...made.rows[0].cells].slice(1).forEach((cell) => (cell.colSpan = 2));
    made.title = "A fit of 100% is exact, and 0% is no better than the mean";
    return element("div", "scores", made);
}

/** @param {Output} output */
export function windowScores(output) {
    const { ahead, window, unit, rmse } = output;
    const horizons = ahead && ahead.rmse !== null ? [output, ahead] : [output];
    const titles = ["One step ahead", `${ahead?.steps} steps ahead`].slice(0, horizons.length);
    /** @type {[string, (Fit | undefined)[]][]} */
    const rows = [
        ["This model", horizons],
        ["A linear model", horizons.map((horizon) => horizon.linear)],
        ["The last value", horizons.map((horizon) => horizon.last_value)],
    ];
    const known = rows.filter(([, [fit]]) => fit);
    return rmse !== null && scoreTable(`Last ${counted(window, "sample")}`, titles, known, unit);
}

/**
 * @param {FitFindings} fit
 * @param {Trial | undefined} test
 * @param {string} name the output's
 * @param {string} unit
 */
export function fitScores(fit, test, name, unit) {
    const [fitted, tested] = [fit.outputs[name], test?.outputs[name]];
    const held = /** @type {Fit} */ ({ rmse: fitted.held_out_rmse });
    /** @type {([string, (Fit | undefined)[]] | undefined | false)[]} */
    const rows = [
        tested && ["Test record", [tested.simulation, tested.one_step]],
        ["Fitted rows", [fitted.simulation, fitted.one_step]],
        Number.isFinite(held.rmse) && [
            "Held-out rows",
            fit.objective === "one-step" ? [undefined, held] : [held, undefined],
        ],
    ];
    const known = rows.flatMap((row) => (row ? [row] : []));
    return scoreTable("", ["Free run", "One step ahead"], known, unit);
}

/** @param {Output} output */
export function forecastScores({ forecasts, unit }) {
    if (!forecasts || forecasts.rmse === null) {
        return element("p", "note", "No forecast has been checked.");
    }
    /** @type {[string, Fit[]][]} */
    const rows = [
        ["This model", [forecasts]],
        ["The last value", [forecasts.last_value]],
    ];
    return scoreTable("", [`${counted(forecasts.steps, "step")} ahead`], rows, unit);
}
