// The controls above and below the plots.
import { csvLines } from "../data/csv.js";
import { rowCount } from "../data/trace.js";
import { Choices, button, download, element, refresh } from "../dom.js";
import { tell } from "../frame.js";
import { counted, formatCount } from "../format.js";

export const SPANS = [300, 1e3, 1e4, 1e5, 1e6, Infinity];
const SPAN_LABELS = ["300", "1k", "10k", "100k", "1M", "All"].map((label) => [label]);

/** @param {import("./session.js").Scene} scene */
async function saveCsv({ title, explorer, columns }) {
    const [from, to] = explorer.samples;
    const points = await explorer.source.detail([from, to]);
    const step = points.reduce((most, point) => Math.max(most, rowCount(point)), 1);
    download(`${title} ${from}-${to}.csv`, csvLines(points, columns.names));
    tell(
        step > 1
            ? `Saved the least and greatest of every ${formatCount(step)} samples.`
            : `Saved ${counted(points.length, "sample")}.`,
    );
}

/** @param {import("../data/explorer.js").Explorer} explorer */
function goToForm(explorer) {
    const field = element("input", {
        inputMode: "numeric",
        pattern: "[0-9][0-9, ]*",
        required: true,
        placeholder: "Go to sample",
        ariaLabel: "Go to sample",
    });
    /** @param {Event} event */
    const onsubmit = (event) => {
        event.preventDefault();
        explorer.focus(Number(field.value.replace(/\D/g, "")));
    };
    return element("form", { onsubmit }, field);
}

export class Toolbar {
    /**
     * @param {import("./session.js").Scene} scene
     * @param {import("./signals.js").Signals} signals
     */
    constructor(scene, signals) {
        const { explorer } = scene;
        this.scene = scene;
        this.spans = new Choices(SPANS.length, (index) => this.chooseSpan(SPANS[index]));
        this.pause = button("Pause", () => this.togglePause());
        this.scale = button("Full scale", () => {
            scene.isFullScale = !scene.isFullScale;
            scene.redraw("view");
        });
        this.scale.title = "Keeps every spike on the scale";
        /** @type {(label: string, ariaLabel: string, factor: number) => Node} */
        const zoom = (label, ariaLabel, factor) =>
            element("button", { ariaLabel, onclick: () => signals.zoom(factor) }, label);
        this.root = element(
            "div",
            "toolbar",
            explorer.isLive ? this.spans.root : button("Whole record", () => signals.showAll()),
            explorer.isLive && this.pause,
            element("div", "choices", zoom("−", "Zoom out", 2), zoom("+", "Zoom in", 0.5)),
            goToForm(explorer),
            this.scale,
            button("Save CSV", () => saveCsv(scene).catch((error) => tell(error.message))),
        );

        const strips = [
            ["residual", "Error one step ahead"],
            ...(scene.columns.outputs[0].simulated < 0 ? [] : [["simulation", "Free run's error"]]),
            ...scene.columns.inputs.map(({ name }, i) => [`input ${i + 1}`, name]),
        ];
        this.switches = strips.map(([id, label]) =>
            button(label, () => scene.toggle(id), { name: id }),
        );
        this.footer = element(
            "div",
            "switches",
            element("span", "note", "Plots"),
            ...this.switches,
        );
    }

    /**
     * A view that is held stays so, around the same samples.
     * @param {number} span
     */
    chooseSpan(span) {
        const { explorer } = this.scene;
        const { held, cursor, extent } = explorer;
        if (!held) {
            explorer.follow(span);
            return;
        }
        explorer.span = span;
        const width = Math.min(span - 1, extent[1] - extent[0]);
        explorer.centre(cursor ?? (held[0] + held[1]) / 2, width);
    }

    togglePause() {
        const { explorer } = this.scene;
        if (explorer.held) {
            explorer.follow(explorer.span);
        } else {
            explorer.hold();
        }
    }

    draw() {
        const { explorer, hidden, isFullScale } = this.scene;
        const { held, span } = explorer;
        this.spans.show(
            SPAN_LABELS,
            SPANS.indexOf(held ? Math.round(held[1] - held[0] + 1) : span),
        );
        refresh(this.pause, held ? "Follow" : "Pause");
        this.pause.className = held ? "primary" : "";
        this.scale.ariaPressed = String(isFullScale);
        this.switches.forEach((each) => (each.ariaPressed = String(!hidden.has(each.name))));
    }
}
