// What can be done to a session from its page, one thing at a time.
import { button, element, refresh } from "../dom.js";
import { tell } from "../frame.js";
import { formatCount, formatTime } from "../format.js";
import { ask, radios } from "./dialog.js";

/** @typedef {{name: string, seq: number, time: number}} Checkpoint */

export class Actions {
    /**
     * @param {import("./api.js").Api} api
     * @param {string} session
     * @param {() => Promise<unknown>} changed brings the page up to date
     */
    constructor(api, session, changed) {
        this.api = api;
        this.session = session;
        this.changed = changed;
        this.isBusy = false;
        this.isFrozen = false;
        this.freezer = this.button("Freeze", () =>
            this.isFrozen ? this.send("resume", "Resumed") : this.send("freeze", "Froze"),
        );
        this.buttons = [
            this.freezer,
            this.button("Checkpoint", () => this.checkpoint()),
            this.button("Roll back", () => this.rollBack()),
            this.button("Reset", () => this.reset()),
        ];
    }

    /** @param {() => Promise<unknown>} act */
    async run(act) {
        if (this.isBusy) {
            return;
        }
        this.isBusy = true;
        try {
            await act().catch((error) => this.inform("That did not work", error.message));
        } catch {
            // The page was left meanwhile.
        }
        this.isBusy = false;
    }

    /**
     * @param {string} label
     * @param {() => Promise<unknown>} act
     */
    button(label, act) {
        return button(label, () => this.run(act));
    }

    /** @param {import("./dialog.js").Question} question */
    ask(question) {
        return ask(question, this.api.signal);
    }

    /**
     * @param {string} title
     * @param {string} text
     */
    inform(title, text) {
        return this.ask({ title, content: [element("p", {}, text)] });
    }

    /**
     * @param {string} method
     * @param {string} done what to tell the user, before the session's name
     * @param {object} [parameters]
     */
    async send(method, done, parameters) {
        const { session } = this;
        const { seq, stored } = await this.api.call(method, { session, ...parameters });
        const unsaved = stored === false ? " The store is failing, so it is not on disk." : "";
        await this.changed();
        tell(`${done} ${session} at sample ${formatCount(seq)}.${unsaved}`);
    }

    /** @param {Status} status */
    show({ state }) {
        this.isFrozen = state === "frozen";
        refresh(this.freezer, this.isFrozen ? "Resume" : "Freeze");
    }

    /** @returns {Promise<Checkpoint[]>} newest first */
    async checkpoints() {
        /** @type {{checkpoints: Checkpoint[]}} */
        const { checkpoints } = await this.api.call("checkpoints", { session: this.session });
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
        field.oninput = () =>
            refresh(warning, taken.includes(field.value) && "This replaces the one of that name.");
        return this.ask({
            title: `Keep the model of ${this.session}`,
            content: [field, warning],
            verb: "Save",
            act: (name) => this.send("checkpoint", `Saved “${name}” of`, { name }),
        });
    }

    async rollBack() {
        const entries = (await this.checkpoints()).map(({ name, seq, time }) => [
            name,
            name,
            `${formatTime(time)} · sample ${formatCount(seq)}`,
        ]);
        if (!entries.length) {
            return this.inform("Nothing to roll back to", `${this.session} has no checkpoint.`);
        }
        return this.ask({
            title: `Roll back ${this.session}`,
            content: [element("p", {}, "What it has learnt since is lost."), radios(entries)],
            verb: "Roll back",
            act: (name) => this.send("rollback", "Rolled back", { name }),
        });
    }

    reset() {
        const options = radios([
            ["covariance", "Learn quickly again", "Keeps the model, and resets its covariance."],
            ["all", "Start afresh", "Forgets all that the model has learnt."],
        ]);
        return this.ask({
            title: `Reset ${this.session}`,
            content: [options],
            verb: "Reset",
            act: (what) => this.send("reset", "Reset", { what }),
        });
    }

    /** @param {Alarm[]} alarms */
    accept(alarms) {
        return this.ask({
            title: `Accept the alarms of ${this.session}`,
            content: [
                ...alarms.map(({ text }) => element("p", {}, text)),
                element(
                    "p",
                    "note",
                    "They end. The plant is monitored again once a model of it as it is now has been proven.",
                ),
            ],
            verb: "Accept",
            act: () => this.send("accept", "Accepted the alarms of"),
        });
    }
}
