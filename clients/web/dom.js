// Building elements. Strings only ever become text, so no name can turn into markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Replaces the element's children, leaving out the empty ones.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * As fill, but an unchanged content stays, and with it the focus and any selected text.
 * @param {Element} parent
 * @param {...Child} children
 */
export function refresh(parent, ...children) {
    const draft = /** @type {Element} */ (parent.cloneNode());
    fill(draft, ...children);
    if (!draft.isEqualNode(parent)) {
        parent.replaceChildren(...draft.childNodes);
    }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or the class alone
 * @param {...Child} children
 */
export function element(tag, properties = {}, ...children) {
    const made = document.createElement(tag);
    Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
    fill(made, ...children);
    return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) {
        made.setAttribute(name, String(value));
    }
    fill(made, ...children);
    return made;
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function button(label, onclick) {
    return element("button", { type: "button", onclick }, label);
}

/**
 * A row of buttons of which one is pressed.
 * @param {Child[][]} labels
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
export function choices(labels, chosen, choose) {
    return element(
        "div",
        "choices",
        ...labels.map((label, index) =>
            element(
                "button",
                {
                    type: "button",
                    ariaPressed: String(index === chosen),
                    onclick: () => choose(index),
                },
                ...label,
            ),
        ),
    );
}

/**
 * @param {string} name its class
 * @param {Child[]} heading the title, then what stands beside it
 * @param {...Child} children
 */
export function card(name, [title, ...beside], ...children) {
    const header = element("header", {}, element("h2", {}, title), ...beside);
    return element("section", `card ${name}`, header, ...children);
}
