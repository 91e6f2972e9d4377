// The token: where it is kept, which one to go by, and the form that asks for it.
import { element } from "../dom.js";
import { Api, Refusal } from "./api.js";

export const TOKEN_KEY = "narxd-token";

/**
 * Null if narxd refuses the token.
 * @param {string | null} token
 * @param {AbortSignal} signal
 * @returns {Promise<{access: string} | null>}
 */
async function greet(token, signal) {
    // Anything else cannot even be sent in a header.
    if (!token || !/^[!-~]+$/.test(token)) {
        return null;
    }
    try {
        return await new Api(token, signal).probe("hello");
    } catch (error) {
        if (error instanceof Refusal && error.code === "denied") {
            return null;
        }
        throw error;
    }
}

/**
 * Keeps an offered token if it works, and allows no less than the one that is kept already.
 * Returns what the user should be told, if anything.
 * @param {string} offered
 * @param {AbortSignal} signal
 */
export async function tryToken(offered, signal) {
    const [fresh, kept] = await Promise.all([
        greet(offered, signal),
        greet(localStorage.getItem(TOKEN_KEY), signal),
    ]);
    if (!fresh) {
        return `That token is wrong or cut off.${kept ? " You are still signed in." : ""}`;
    }
    if (kept?.access === "write" && fresh.access !== "write") {
        return "That link is read-only. You are still signed in with full access.";
    }
    localStorage.setItem(TOKEN_KEY, offered);
    return "";
}

/**
 * @param {string} problem
 * @param {(place: Record<string, string>) => void} submit gets the token, and a link's other parts
 */
export function signInForm(problem, submit) {
    const field = element("input", {
        type: "password",
        required: true,
        placeholder: "Token or link",
        ariaLabel: "Token or link",
    });
    /** @param {Event} event */
    const onsubmit = (event) => {
        event.preventDefault();
        const text = field.value.trim();
        const link = new URLSearchParams(text.slice(text.indexOf("#") + 1));
        submit(link.has("token") ? Object.fromEntries(link) : { token: text });
    };
    return element(
        "form",
        { className: "card sign-in", onsubmit },
        element("h1", {}, "Sign in"),
        element(
            "p",
            {},
            "Open or paste the link that ",
            element("code", {}, "narxctl dashboard"),
            " prints, or paste a token.",
        ),
        field,
        element("p", { className: "problem", role: "alert" }, problem),
        element("button", "primary", "Sign in"),
    );
}
