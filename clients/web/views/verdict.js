// The answer to "can I trust this model?": the verdict, its reasons, and the fit beside baselines.
import { OUT_OF_RANGE } from "../data/columns.js";
import { hasFlag } from "../data/trace.js";
import { element } from "../dom.js";
import { counted, sentence, verdictMark } from "../format.js";
import { adviceItem } from "./advice.js";
import { fitScores, windowScores } from "./scores.js";
import { troublesOf } from "./trouble.js";

/** @typedef {import("./session.js").Scene} Scene */

const FINDINGS = { adequate: "adequate", inadequate: "inadequate", undecided: "not proven" };
const MEANINGS = {
    adequate: "It has the plant's response, as far as the samples reach.",
    inadequate: "Its errors follow a pattern that is large enough to matter.",
    undecided: "The samples do not prove its response.",
};
/** A fall in fit. The verdict covers only the end of a test record, and may not show it. */
const FAR_WORSE = 0.2;

/** @type {Record<string, string>} */
const STATE_CAUTIONS = {
    poorly_excited: "The rig is barely moving, so the model learns nothing new.",
    recovering: "The model diverged, and is being learnt again.",
};

/**
 * What a live verdict does not say, and yet bears on the predictions.
 * @param {Scene} scene
 * @param {Status} status
 */
function liveCautions({ explorer }, status) {
    const latest = explorer.tail.at(-1);
    return [
        explorer.isLive && STATE_CAUTIONS[status.state],
        latest &&
            hasFlag(latest, OUT_OF_RANGE) &&
            "An input is outside the range learnt, so the model is extrapolating.",
    ];
}

/**
 * @param {Scene} scene
 * @param {string} name the output's
 */
function reportCautions({ report, columns }, name) {
    const [fitted, tested] = [report?.fit, report?.test].map(
        (each) => each?.outputs[name].simulation,
    );
    const fit = (tested ?? fitted)?.fit ?? 0;
    // With no inputs, a free run has nothing to go by and cannot be expected to follow.
    const isJudged = fitted && columns.inputs.length > 0;
    const fault =
        fit <= 0
            ? "its free run on this record is no better than the mean"
            : fit < (fitted?.fit ?? 0) - FAR_WORSE &&
              "its free run fits the test record far worse than the fitted rows";
    return [...(report?.origin.cautions ?? []), ...(isJudged && fault ? [fault] : [])];
}

/**
 * Green is for a model that can be used as it is, so any trouble or caution takes that away.
 * @param {Scene} scene
 * @param {Status} status
 * @param {string} name the output's
 * @returns {{tone: Verdict | "doubtful", headline: string}}
 */
export function standing(scene, status, name) {
    const { verdict } = status.outputs[name];
    if (verdict === "adequate" && reportCautions(scene, name).length) {
        return { tone: "doubtful", headline: "Use with caution" };
    }
    if (verdict === "adequate" && troublesOf(status, NaN).length) {
        return { tone: "doubtful", headline: "Model adequate so far" };
    }
    return { tone: verdict, headline: `Model ${FINDINGS[verdict]}` };
}

/**
 * @param {Scene} scene
 * @param {Output} output
 * @param {boolean} isQualified
 */
function grounds({ report }, { verdict, window }, isQualified) {
    const record = report?.test ? "the test record" : "the fitted record";
    const judged = `on the last ${counted(window, "sample")}${report?.fit ? ` of ${record}` : ""}`;
    if (isQualified) {
        return `Its predictions one step ahead pass the tests ${judged}.`;
    }
    return report?.fit ? `${MEANINGS[verdict]} Judged ${judged}.` : MEANINGS[verdict];
}

/**
 * @param {Scene} scene
 * @param {Status} status
 */
export function verdictPanel(scene, status) {
    const { report, columns } = scene;
    const { name } = columns.outputs[scene.output];
    const output = status.outputs[name];
    const { tone, headline } = standing(scene, status, name);
    const cautions = [...reportCautions(scene, name), ...liveCautions(scene, status)];
    return element(
        "section",
        `card trust ${tone}`,
        verdictMark(tone),
        element(
            "div",
            "reasons",
            columns.outputs.length > 1 && element("h3", {}, name),
            element("h2", {}, headline),
            element("p", {}, grounds(scene, output, tone === "doubtful")),
            element(
                "ul",
                {},
                ...cautions.map((text) => text && element("li", "caution", sentence(text))),
                ...(output.advice ?? []).map((advice) => adviceItem(scene, advice)),
            ),
        ),
        report?.fit ? fitScores(report.fit, report.test, name, output.unit) : windowScores(output),
    );
}
