// The daemon's advice, each piece with how to follow it from where the reader is.
import { element } from "../dom.js";
import { commandLine } from "../format.js";

/** @typedef {import("./session.js").Scene} Scene */
/** @typedef {import("../dom.js").Child} Child */

const SETTING = /try (?:a larger ([\w.]+)$|([\w.]+)=(\w+))/;
const AT_THE_RIG = /: (step|drive|vary|move|run for longer|check that)/;

/** @param {...string} words */
function code(...words) {
    return element("code", {}, commandLine(words));
}

/**
 * @param {Scene} scene
 * @param {string} verb
 * @param {...string} words
 */
function narxctl({ title }, verb, ...words) {
    return code("narxctl", verb, ...(title.startsWith("-") ? ["--"] : []), title, ...words);
}

/**
 * @param {Scene} scene
 * @param {string} name
 * @param {string} value
 * @returns {Child[]}
 */
function howToSet(scene, name, value) {
    const setting = `${name}=${value}`;
    if (scene.report?.origin.files) {
        return ["Run narxctl again with ", code("--set", setting), "."];
    }
    if (scene.liveSettings.has(name)) {
        return ["Run ", narxctl(scene, "set", setting), "."];
    }
    return [
        "That takes a new session: give ",
        code("--set", setting),
        " to narxctl open, or put it in the settings that the rig opens its session with.",
    ];
}

/**
 * @param {Scene} scene
 * @param {string} advice
 * @returns {Child[]}
 */
function howToFollow(scene, advice) {
    const ofFile = Boolean(scene.report?.origin.files);
    const [found, raised, name, value] = SETTING.exec(advice) ?? [];
    if (found) {
        return howToSet(scene, raised ?? name, value ?? "N");
    }
    if (/resume learning/.test(advice) && !ofFile) {
        return ["Press Resume, or run ", narxctl(scene, "resume"), "."];
    }
    if (/resume learning/.test(advice)) {
        return ["Give narxctl fit a record like this one as well, with ", code("--new-run"), "."];
    }
    if (AT_THE_RIG.test(advice)) {
        return ofFile
            ? ["Record that at the rig, and give narxctl both files, with ", code("--new-run"), "."]
            : ["Do that at the rig while it sends. The verdict follows by itself."];
    }
    if (/leave it out|unwrap it/.test(advice)) {
        const where = ofFile ? "narxctl" : "narxctl open, for a new session";
        return [
            "Channels are chosen by ",
            code("--inputs"),
            " and ",
            code("--outputs"),
            ` of ${where}.`,
        ];
    }
    return [];
}

/** @type {[RegExp, string][]} */
const PAST_TENSE = [
    [
        /the model is still warming up/,
        "the record ended before there was a model: use a longer one",
    ],
    [
        /the model is being learnt again/,
        "the model diverged, and the record ended before a new one",
    ],
    [/the rig is idle:/, "the rig was idle:"],
    [/frozen model no longer fits (.*): resume learning, or/, "model does not fit $1:"],
    [/have been checked yet/, "could be checked"],
    [/no model has caught yet/, "no model caught"],
];

/**
 * The daemon speaks of a running rig, and a file's record has ended.
 * @param {Scene} scene
 * @param {string} text
 */
export function tenseFor({ report }, text) {
    const changes = report?.origin.files ? PAST_TENSE : [];
    return changes.reduce((changed, [live, past]) => changed.replace(live, past), text);
}

/**
 * @param {Scene} scene
 * @param {string} advice
 */
export function adviceItem(scene, advice) {
    return element(
        "li",
        "advice",
        element("span", {}, tenseFor(scene, advice)),
        element("p", "note", ...howToFollow(scene, advice)),
    );
}
