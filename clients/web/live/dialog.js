// Asking before something is done to a session.
import { button, element } from "../dom.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Node[]} content
 * @property {string} [verb] on the button that acts
 * @property {(answer: string) => Promise<unknown>} [act] gets the form's value named "answer"
 */

/**
 * The dialog stays open with the reason if `act` fails.
 * @param {Question} question
 * @param {AbortSignal} signal closes it, so that it never outlives the page that it is about
 * @returns {Promise<unknown>} once it has closed
 */
export function ask({ title, content, verb, act }, signal) {
    const problem = element("p", { className: "problem", role: "alert" });
    const confirm = element("button", "primary", verb);
    const form = element("form", {}, element("h2", {}, title), ...content, problem);
    const dialog = element("dialog", { ariaLabel: title }, form);
    const close = () => dialog.close();
    form.append(element("footer", {}, button(verb ? "Cancel" : "Close", close), verb && confirm));
    // The second half of the double click that opened the dialog may land on this button.
    confirm.onclick = (event) => event.detail < 2;
    form.onsubmit = (event) => {
        event.preventDefault();
        confirm.disabled = true;
        act?.(String(new FormData(form).get("answer"))).then(close, (error) => {
            problem.textContent = error.message;
            confirm.disabled = false;
        });
    };
    signal.throwIfAborted();
    signal.addEventListener("abort", close);
    document.body.append(dialog);
    dialog.showModal();
    form.querySelector("input")?.select();
    return new Promise((resolve) => (dialog.onclose = resolve)).finally(() => {
        signal.removeEventListener("abort", close);
        dialog.remove();
    });
}

/**
 * The first is chosen.
 * @param {string[][]} entries each a value, a label and a note
 */
export function radios(entries) {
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
