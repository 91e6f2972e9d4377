// What gets printed: the whole record and every output, laid out and drawn at the paper's width.
//
// A canvas does not reflow as text does, so the screen's plots cannot be used.
import { Explorer } from "../data/explorer.js";
import { card, element } from "../dom.js";
import { Correlations } from "../views/correlations.js";
import { EventList } from "../views/events.js";
import { facts, modelFacts } from "../views/facts.js";
import { ForecastCard } from "../views/forecasts.js";
import { ResponseCard } from "../views/response.js";
import { Scene, troubleCards } from "../views/session.js";
import { Signals } from "../views/signals.js";
import { standing, verdictPanel } from "../views/verdict.js";
import { verdictMark } from "../format.js";
import { provenanceCard } from "./provenance.js";

/** With more inputs than this, they are printed once and not under every output. */
const INPUTS_REPEATED = 2;

/**
 * @param {Scene} screen
 * @param {number} output
 */
function paperScene(screen, output) {
    const { title, columns, report, status, takenAt, response, events, clock } = screen;
    const { source, isLive, whole, points, range } = screen.explorer;
    const explorer = new Explorer(source, isLive);
    // A live page prints what is in view.
    Object.assign(explorer, { whole, isStarting: false }, isLive && { fine: points, held: range });
    const repeats = output === 0 || columns.inputs.length <= INPUTS_REPEATED;
    const hidden = new Set(repeats ? [] : columns.inputs.map((_, i) => `input ${i + 1}`));
    const shared = { status, takenAt, response, events, clock, isFullScale: screen.isFullScale };
    const scene = new Scene(title, columns, explorer, report);
    return Object.assign(scene, shared, { output, hidden, isPaper: true });
}

/**
 * @param {Element} paper
 * @param {Scene} scene
 * @param {Status} status
 */
function printOutput(paper, scene, status) {
    const output = status.outputs[scene.columns.outputs[scene.output].name];
    const [signals, response] = [new Signals(scene), new ResponseCard(scene)];
    const [forecasts, correlations] = [new ForecastCard(), new Correlations(scene)];
    paper.append(
        element(
            "article",
            {},
            verdictPanel(scene, status),
            card("signals", ["Measured and predicted"], signals.root),
            response.root,
            forecasts.root,
            correlations.root,
        ),
    );
    signals.draw(status);
    response.draw();
    forecasts.draw(output, status.period);
    correlations.draw(output);
}

/**
 * So that the first page does not speak for the first output alone.
 * @param {Scene} scene
 * @param {Status} status
 */
function summary(scene, status) {
    const lines = scene.columns.outputs.map(({ name }) => {
        const { tone, headline } = standing(scene, status, name);
        return element("p", {}, element("span", `tag ${tone}`, verdictMark(tone), headline), name);
    });
    return card("outputs", ["Outputs"], ...lines);
}

/**
 * @param {Element} paper
 * @param {Scene} screen
 * @param {Status} status
 */
function print(paper, screen, status) {
    const first = paperScene(screen, 0);
    paper.append(
        element("h1", {}, screen.title),
        element("dl", "facts", ...facts(screen, status)),
        ...troubleCards(first, status),
        screen.columns.outputs.length > 1 ? summary(screen, status) : "",
        screen.report ? provenanceCard(screen.report, true) : "",
    );
    screen.columns.outputs.forEach((_, o) => printOutput(paper, paperScene(screen, o), status));
    const events = new EventList(first);
    events.draw();
    paper.append(card("model", ["Model"], element("dl", {}, ...modelFacts(status))), events.root);
}

/**
 * @param {Scene} screen
 * @param {AbortSignal} [signal] ends the offer
 */
export function offerPrinting(screen, signal) {
    const paper = element("div", "paper session");
    const lay = () => {
        paper.replaceChildren();
        if (screen.status) {
            document.body.append(paper);
            print(paper, screen, screen.status);
        }
    };
    addEventListener("beforeprint", lay, { signal });
    addEventListener("afterprint", () => paper.remove(), { signal });
}
