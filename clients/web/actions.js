// Freeze, reset, checkpoint and rollback, for a read-write token.
import { button, element } from "./dom.js";
import { formatCount, formatTime } from "./words.js";

/** @typedef {{name: string, seq: number, time: number}} Checkpoint */

/**
 * Shows a dialog, which stays open with the reason if `act` fails.
 * @param {string} title
 * @param {Node[]} content
 * @param {string} [verb] on the button that acts
 * @param {(answer: string) => Promise<unknown>} [act] gets the form's value named "answer"
 */
function ask(title, content, verb, act) {
    const problem = element("p", { className: "problem", role: "alert" });
    const form = element("form", {}, element("h2", {}, title), ...content, problem);
    const dialog = element("dialog", { onclose: () => dialog.remove() }, form);
    form.append(
        element(
            "footer",
            {},
            button(verb ? "Cancel" : "Close", () => dialog.close()),
            verb && element("button", "primary", verb),
        ),
    );
    form.onsubmit = (event) => {
        event.preventDefault();
        act?.(String(new FormData(form).get("answer"))).then(
            () => dialog.close(),
            (error) => {
                problem.textContent = error.message;
            },
        );
    };
    document.body.append(dialog);
    dialog.showModal();
}

/**
 * The first is chosen.
 * @param {string[][]} entries each a value, a label and a note
 */
function radios(entries) {
    return element(
        "div",
        "options",
        ...entries.map(([value, label, note], i) =>
            element(
                "label",
                {},
                element("input", { type: "radio", name: "answer", value, checked: i === 0 }),
                element("span", {}, element("b", {}, label), element("span", "note", note)),
            ),
        ),
    );
}

export class Actions {
    /**
     * @param {import("./api.js").Api} api
     * @param {string} session
     */
    constructor(api, session) {
        /** @type {(method: string, parameters?: object) => Promise<any>} */
        this.call = (method, parameters) => api.call(method, { session, ...parameters });
        /** @type {(label: string, act: () => Promise<unknown>) => HTMLButtonElement} */
        const action = (label, act) =>
            button(label, () =>
                act().catch((error) => ask("That did not work", [element("p", {}, error.message)])),
            );
        this.freeze = action("Freeze", () => this.call("freeze"));
        this.resume = action("Resume", () => this.call("resume"));
        this.root = element(
            "div",
            "actions",
            this.freeze,
            this.resume,
            action("Checkpoint", () => this.checkpoint()),
            action("Roll back", () => this.rollBack()),
            button("Reset", () => this.reset()),
        );
    }

    /** @param {string} state */
    show(state) {
        this.freeze.hidden = state === "frozen";
        this.resume.hidden = state !== "frozen";
    }

    /** @returns {Promise<Checkpoint[]>} newest first */
    async checkpoints() {
        /** @type {{checkpoints: Checkpoint[]}} */
        const { checkpoints } = await this.call("checkpoints");
        return checkpoints.sort((a, b) => b.time - a.time);
    }

    async checkpoint() {
        const taken = (await this.checkpoints()).map(({ name }) => name);
        let number = taken.length + 1;
        while (taken.includes(`checkpoint ${number}`)) {
            number++;
        }
        const field = element("input", { name: "answer", required: true, ariaLabel: "Name" });
        const warning = element("p", "note");
        field.value = `checkpoint ${number}`;
        field.oninput = () => {
            warning.textContent = taken.includes(field.value)
                ? "This replaces the one of that name."
                : "";
        };
        ask("Keep the model as it is now", [field, warning], "Save", (name) =>
            this.call("checkpoint", { name }),
        );
        field.select();
    }

    async rollBack() {
        const entries = (await this.checkpoints()).map(({ name, seq, time }) => [
            name,
            name,
            `${formatTime(time)} · sample ${formatCount(seq)}`,
        ]);
        if (!entries.length) {
            ask("Nothing to roll back to", [element("p", {}, "Save a checkpoint first.")]);
            return;
        }
        ask(
            "Roll the model back",
            [element("p", {}, "What it has learnt since is lost."), radios(entries)],
            "Roll back",
            (name) => this.call("rollback", { name }),
        );
    }

    reset() {
        ask(
            "Reset the model",
            [
                radios([
                    [
                        "covariance",
                        "Learn quickly again",
                        "Keeps the model, and resets its covariance.",
                    ],
                    ["all", "Start afresh", "Forgets all that the model has learnt."],
                ]),
            ],
            "Reset",
            (what) => this.call("reset", { what }),
        );
    }
}
