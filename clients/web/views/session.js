// One session's views, put together. The live page and a report differ only in what feeds them.
import { Clock } from "../data/clock.js";
import { Choices, button, card, element, refresh } from "../dom.js";
import { stateChip, verdictMark } from "../format.js";
import { Correlations } from "./correlations.js";
import { EventList, goToEvent } from "./events.js";
import { facts, modelFacts } from "./facts.js";
import { ForecastCard } from "./forecasts.js";
import { HistoryStrip } from "./history.js";
import { keepLink, restoreFromLink } from "./link.js";
import { ResponseCard } from "./response.js";
import { Signals } from "./signals.js";
import { Toolbar } from "./toolbar.js";
import { troubleCard, troublesOf } from "./trouble.js";
import { standing, verdictPanel } from "./verdict.js";

/**
 * New results change the plots, the user changes the view, and time alone changes only words.
 * @typedef {"plots" | "view" | "words" | "all"} Part
 *
 * What only a live page has.
 * @typedef {object} Controls
 * @property {Node} [actions]
 * @property {() => void} [accept]
 * @property {{root: Node, draw: (status: Status) => void}} [whatIf]
 */

const INPUTS_AT_FIRST = 4;

/** All that the views show. Whoever changes it calls `redraw`. */
export class Scene {
    /**
     * @param {string} title
     * @param {import("../data/columns.js").Columns} columns
     * @param {import("../data/explorer.js").Explorer} explorer
     * @param {ReportData} [report]
     */
    constructor(title, columns, explorer, report) {
        this.title = title;
        this.columns = columns;
        this.explorer = explorer;
        this.report = report;
        this.clock = new Clock(columns.layout, Boolean(report));
        /** @type {Status | undefined} */
        this.status = report?.status;
        /** When the status was taken, in Unix seconds. */
        this.takenAt = report && !report.origin.files ? report.origin.made : NaN;
        /** @type {PlantResponse | string | undefined} Or why there is none. */
        this.response = report?.response;
        /** @type {SessionEvent[]} */
        this.events = report?.events ?? [];
        /** @type {number | null} The seq of the events whose mark was pressed. */
        this.picked = null;
        /** @type {Set<string>} The settings that a running session can change. */
        this.liveSettings = new Set();
        this.output = -1;
        /** The inks of series, and the ids of plots, that are not shown. */
        this.hidden = this.hiddenAtFirst();
        this.isFullScale = false;
        this.isPaper = false;
        /** @type {(part: Part) => void} */
        this.redraw = () => {};
        /** @type {(name: string) => void} */
        this.toggle = (name) => {
            if (!this.hidden.delete(name)) {
                this.hidden.add(name);
            }
            this.redraw("view");
        };
    }

    hiddenAtFirst() {
        const inputs = this.columns.inputs.map((_, i) => `input ${i + 1}`);
        return new Set(inputs.slice(INPUTS_AT_FIRST));
    }
}

/**
 * @param {Scene} scene
 * @param {Status} status
 * @param {() => void} [accept]
 */
export function troubleCards(scene, status, accept) {
    return troublesOf(status, scene.takenAt).map(({ alarm, ...trouble }, i) => {
        const show = () => alarm && goToEvent(scene, { seq: alarm.since, output: alarm.output });
        const name = String(alarm?.since);
        return troubleCard(
            trouble,
            alarm && button("Show", show, { name }),
            alarm && accept && i === 0 && button("Accept", accept),
        );
    });
}

export class SessionView {
    /**
     * @param {Scene} scene
     * @param {Controls} controls
     */
    constructor(scene, controls) {
        this.scene = scene;
        this.controls = controls;
        /** @type {Set<Part>} */
        this.due = new Set();
        this.signals = new Signals(scene);
        this.toolbar = new Toolbar(scene, this.signals);
        this.history = new HistoryStrip(scene);
        this.events = new EventList(scene);
        this.response = new ResponseCard(scene);
        this.forecasts = new ForecastCard(controls.whatIf?.root);
        this.correlations = new Correlations(scene);
        this.tabs = new Choices(scene.columns.outputs.length, (output) => {
            scene.output = output;
            scene.redraw("all");
        });
        this.tabs.root.classList.add("tabs");
        this.state = element("div");
        this.troubles = element("div", "troubles");
        this.trust = element("div");
        this.facts = element("dl", "facts");
        this.model = element("dl");
        const { root: toolbar, footer } = this.toolbar;
        const title = element("h1", {}, scene.title);
        this.root = element(
            "main",
            "session",
            element("div", "heading", title, this.state, controls.actions, this.facts),
            this.troubles,
            this.tabs.root,
            this.trust,
            card(
                "signals",
                ["Measured and predicted", toolbar],
                this.signals.root,
                this.history.root,
                footer,
            ),
            this.events.root,
            this.response.root,
            this.forecasts.root,
            this.correlations.root,
            card("model", ["Model"], this.model),
        );
        restoreFromLink(scene);
        scene.redraw = (part) => this.redraw(part);
        scene.explorer.onchange = () => this.redraw("view");
        this.redraw("all");
    }

    /**
     * Drawing waits for the next frame, so a hidden page or a slow screen builds up no work.
     * @param {Part} part
     */
    redraw(part) {
        if (!this.due.size) {
            requestAnimationFrame(() => this.draw());
        }
        this.due.add(part);
    }

    draw() {
        const { scene, due } = this;
        const { status } = scene;
        /** @type {(...parts: Part[]) => boolean} */
        const isDue = (...parts) => due.has("all") || parts.some((part) => due.has(part));
        this.due = new Set();
        if (!status || !this.root.isConnected) {
            return;
        }
        scene.clock.period = status.period;
        if (isDue("words")) {
            this.drawStatus(status);
        }
        if (isDue()) {
            this.drawCards(status);
        }
        if (isDue("plots", "view")) {
            this.signals.draw(status);
            this.history.drawWindow();
        }
        if (isDue("view")) {
            this.toolbar.draw();
            keepLink(scene, this.root);
        }
    }

    /** @param {Status} status */
    drawStatus(status) {
        const { scene, controls } = this;
        const outputs = scene.columns.outputs.map(({ name }) => status.outputs[name]);
        if (scene.output < 0) {
            scene.output = Math.max(
                0,
                outputs.findIndex(({ verdict }) => verdict === status.verdict),
            );
        }
        const labels = scene.columns.outputs.map(({ name }) => [
            verdictMark(standing(scene, status, name).tone),
            name,
        ]);
        this.tabs.show(labels, scene.output);
        refresh(this.state, scene.explorer.isLive && stateChip(status.state));
        refresh(this.facts, ...facts(scene, status));
        refresh(this.model, ...modelFacts(status));
        refresh(this.troubles, ...troubleCards(scene, status, controls.accept));
        refresh(this.trust, verdictPanel(scene, status));
    }

    /** @param {Status} status */
    drawCards(status) {
        const { scene, controls } = this;
        const output = status.outputs[scene.columns.outputs[scene.output].name];
        this.events.draw();
        this.history.draw(status);
        this.response.draw();
        this.forecasts.draw(output, status.period);
        controls.whatIf?.draw(status);
        this.correlations.draw(output);
    }
}
