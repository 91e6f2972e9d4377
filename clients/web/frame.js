// What every page has: the bar at its top, the choice of light or dark, and passing messages.
import { element, shape } from "./dom.js";
import { redrawCharts } from "./plot/chart.js";

const MESSAGE_MS = 8000;
const message = element("p", { className: "message", role: "status" });
let messageTimer = 0;

/** @param {string} text */
export function tell(text) {
    message.textContent = text;
    clearTimeout(messageTimer);
    messageTimer = setTimeout(() => message.replaceChildren(), MESSAGE_MS);
}

/** @param {string | null} theme null follows the system */
export function setTheme(theme) {
    document.documentElement.dataset.theme = theme ?? "";
    redrawCharts();
}

/** @param {(theme: string) => void} [remember] */
export function themeButton(remember) {
    const onclick = () => {
        const theme = getComputedStyle(document.body).colorScheme === "dark" ? "light" : "dark";
        setTheme(theme);
        remember?.(theme);
    };
    return element(
        "button",
        { type: "button", className: "theme", title: "Light or dark", onclick },
        shape(
            "svg",
            { viewBox: "0 0 16 16" },
            shape("circle", { cx: 8, cy: 8, r: 6.5 }),
            shape("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z" }),
        ),
    );
}

/** @param {...import("./dom.js").Child} children */
export function topBar(...children) {
    const logo = shape(
        "svg",
        { viewBox: "0 0 32 32" },
        shape("rect", { width: 32, height: 32, rx: 7 }),
        shape("path", { d: "M5 22h5c3 0 2-14 6-14s2 8 5 8 2-3 6-3" }),
    );
    return element("nav", {}, element("span", "brand", logo, "narxd"), ...children, message);
}
