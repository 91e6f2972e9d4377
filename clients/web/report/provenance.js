// Where a report came from: enough to file it, and to make it again.
import { card, element, terms } from "../dom.js";
import {
    commandLine,
    counted,
    formatCount,
    formatDate,
    formatNumber,
    sentence,
} from "../format.js";

const USES = { learnt: "learnt from", fitted: "fitted", tested: "tested on" };

/** @param {ReportData} report */
export function kindOf({ origin, fit, test }) {
    if (fit) {
        return test ? "Test of a fitted model" : "Fit, with no separate test";
    }
    return origin.files ? "Identification in one pass" : "Live session";
}

/** @param {ReportData} report */
function meaning({ origin, fit, test }) {
    if (fit) {
        return test
            ? "The plots show the test record, which had no say in the fit."
            : "The plots show the record that was fitted, so they flatter the model.";
    }
    const figures = origin.files ? "at the record's end" : "when the report was made";
    return `Each sample was predicted before it was learnt from. The verdict and figures are those ${figures}.`;
}

/** @param {SourceFile} file */
function fileItem({ name, use, samples, bytes, modified }) {
    const facts = [
        `${USES[use]}, ${counted(samples, "row")}`,
        bytes !== undefined && counted(bytes, "byte"),
        modified && `changed ${formatDate(modified)}`,
    ];
    return element("li", {}, element("b", {}, name), `: ${facts.filter(Boolean).join(", ")}`);
}

/**
 * @param {unknown} value
 * @param {string} name
 * @returns {string[]} each as --set takes it
 */
function flatten(value, name) {
    if (value && typeof value === "object" && !Array.isArray(value)) {
        return Object.entries(value).flatMap(([key, inner]) =>
            flatten(inner, name ? `${name}.${key}` : key),
        );
    }
    const isLong = Array.isArray(value) && value.length > 32;
    const text = isLong ? `(${counted(value.length, "value")})` : JSON.stringify(value);
    return value === null || value === "" ? [] : [`${name}=${text.replace(/^"(.*)"$/, "$1")}`];
}

/** @param {ReportData} report */
function sampling({ status: { period, settings }, rows }) {
    const factor = settings?.decimate ?? 1;
    return [
        period && `One sample every ${formatNumber(period, "s")}.`,
        factor > 1 && `Filtered and decimated: one sample for every ${formatCount(factor)} rows.`,
        rows.step > 1
            ? `This file holds the least and greatest of every ${formatCount(rows.step)} samples.`
            : "This file holds every sample that it shows.",
    ]
        .filter(Boolean)
        .join(" ");
}

/**
 * @param {ReportData} report
 * @param {boolean} open whether the settings are spread out
 */
export function provenanceCard(report, open) {
    const { origin, status, fit, lags = "auto", model = "auto" } = report;
    const settings = flatten({ ...status.settings, ...(fit && { lags, model }), from: null }, "");
    const equations = Object.values(fit?.equations ?? {}).map((text) => element("p", {}, text));
    return card(
        "origin",
        ["About this report"],
        element(
            "dl",
            {},
            ...terms([
                ["Kind", `${kindOf(report)}. ${meaning(report)}`],
                ["Made", `${formatDate(origin.made)}, by narxd ${origin.version}`],
                ["Command", origin.command && element("code", {}, commandLine(origin.command))],
                ["Files", origin.files && element("ul", {}, ...origin.files.map(fileItem))],
                [
                    "Fit",
                    fit && `${counted(fit.rows, "row")}, for ${fit.objective}, by ${fit.method}`,
                ],
                ["Equation", equations.length > 0 && element("div", {}, ...equations)],
                ["Samples", sampling(report)],
                ["Note", origin.notes?.map(sentence).join(" ")],
                [
                    "Settings",
                    element(
                        "details",
                        { open },
                        element("summary", {}, `All ${settings.length}, with the defaults`),
                        element("p", "settings", settings.join(" · ")),
                    ),
                ],
            ]),
        ),
    );
}
