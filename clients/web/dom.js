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
 * Changes `kept` to look like `draft`. False if that would take more than new text.
 * @param {Node} kept
 * @param {Node} draft
 * @returns {boolean}
 */
function mend(kept, draft) {
    if (kept instanceof Text && draft instanceof Text && kept.data !== draft.data) {
        kept.data = draft.data;
    }
    if (kept.isEqualNode(draft)) {
        return true;
    }
    // A button's handler belongs with its label.
    const isAlike =
        !(kept instanceof HTMLButtonElement) &&
        kept.childNodes.length === draft.childNodes.length &&
        kept.cloneNode().isEqualNode(draft.cloneNode());
    if (isAlike) {
        [...draft.childNodes].forEach((child, i) => {
            if (!mend(kept.childNodes[i], child)) {
                kept.childNodes[i].replaceWith(child);
            }
        });
    }
    return isAlike;
}

/**
 * As fill, but what has not changed stays, and with it the focus, a press and any selected text.
 * @param {Element} parent
 * @param {...Child} children
 */
export function refresh(parent, ...children) {
    const draft = /** @type {Element} */ (parent.cloneNode());
    fill(draft, ...children);
    if (!mend(parent, draft)) {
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
 * The second click of a double click does nothing: by then the button may mean something else.
 * @param {string} label
 * @param {() => unknown} act
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, act, properties) {
    /** @param {MouseEvent} event */
    const onclick = (event) => event.detail < 2 && act();
    return element("button", { type: "button", onclick, ...properties }, label);
}

/** A row of buttons of which at most one is pressed. */
export class Choices {
    /**
     * @param {number} count
     * @param {(index: number) => void} choose
     */
    constructor(count, choose) {
        this.buttons = Array.from({ length: count }, (_, index) =>
            element("button", { type: "button", onclick: () => choose(index) }),
        );
        this.root = element("div", { className: "choices", hidden: count < 2 }, ...this.buttons);
    }

    /**
     * @param {Child[][]} labels
     * @param {number} chosen
     */
    show(labels, chosen) {
        this.buttons.forEach((each, index) => {
            each.ariaPressed = String(index === chosen);
            refresh(each, ...labels[index]);
        });
    }
}

/**
 * @param {Child[][]} heads
 * @param {Child[][]} rows each starts with its title
 */
export function table(heads, rows) {
    /** @type {(cells: Child[], titles: number) => Node} */
    const line = (cells, titles) =>
        element("tr", {}, ...cells.map((cell, i) => element(i < titles ? "th" : "td", {}, cell)));
    return element(
        "table",
        {},
        element("thead", {}, ...heads.map((cells) => line(cells, Infinity))),
        element("tbody", {}, ...rows.map((cells) => line(cells, 1))),
    );
}

/**
 * The entries of a description list. One with no value is left out.
 * @param {[string, Child][]} entries
 */
export function terms(entries) {
    return entries.map(
        ([term, value]) =>
            value && element("div", {}, element("dt", {}, term), element("dd", {}, value)),
    );
}

/**
 * @param {string} name
 * @param {BlobPart[]} parts
 */
export function download(name, parts) {
    const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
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
