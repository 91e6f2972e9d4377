// The dashboard's start: signs in, shows the page that the address names, and keeps it connected.
import { Api, Refusal, rest } from "./api.js";
import { button, element, fill } from "./dom.js";
import { setTheme, themeButton, topBar } from "./frame.js";
import { LiveSession } from "./live.js";
import { Overview } from "./overview.js";
import { formatTime } from "./words.js";

const [TOKEN_KEY, THEME_KEY] = ["narxd-token", "narxd-theme"];
const [RETRY_MS, HEALTH_MS] = [1000, 5000];

const crumbs = element("span", "crumbs");
const linkState = element("span");
const account = element("span", "account");
const [linkNotice, healthNotice] = [0, 1].map(() =>
    element("p", { className: "notice", role: "alert" }),
);
const stage = element("div", "page");
let visit = new AbortController();

/**
 * A page that has lost its daemon must not look current.
 * @param {string} problem empty while connected
 */
function showLink(problem, label = "Reconnecting") {
    linkState.className = `link ${problem ? "down" : "up"}`;
    linkState.textContent = problem ? label : "Live";
    linkNotice.textContent = problem;
    stage.classList.toggle("stale", Boolean(problem));
}

/** @param {string | null} token */
function signIn(token) {
    if (token) {
        localStorage.setItem(TOKEN_KEY, token);
    } else {
        localStorage.removeItem(TOKEN_KEY);
    }
    navigate();
}

/** @param {string} problem */
function askForToken(problem) {
    const field = element("input", {
        type: "password",
        required: true,
        pattern: "\\s*[!-~]+\\s*",
        placeholder: "Token",
        ariaLabel: "Token",
    });
    /** @param {Event} event */
    const onsubmit = (event) => {
        event.preventDefault();
        signIn(field.value.trim());
    };
    visit.abort();
    showLink("");
    [linkState, account, crumbs, healthNotice].forEach((part) => fill(part));
    fill(
        stage,
        element(
            "form",
            { className: "card sign-in", onsubmit },
            element("h1", {}, "Sign in"),
            element(
                "p",
                {},
                "Open the link that ",
                element("code", {}, "narxctl dashboard"),
                " prints, or paste a token.",
            ),
            field,
            element("p", "problem", problem),
            element("button", "primary", "Sign in"),
        ),
    );
}

/**
 * @param {Api} api
 * @param {AbortSignal} signal
 */
async function watchHealth(api, signal) {
    for (; !signal.aborted; await rest(HEALTH_MS, signal)) {
        // The page's own connection reports a daemon that does not answer.
        const { reason } = await api.call("health").catch(() => ({}));
        healthNotice.textContent = reason && !signal.aborted ? `narxd is unwell: ${reason}` : "";
    }
}

/**
 * @param {Api} api
 * @param {string | null} session
 * @param {AbortSignal} signal
 */
async function showPage(api, session, signal) {
    /** @type {LiveSession | Overview | undefined} */
    let page;
    let lostAt = 0;
    for (; !signal.aborted; await rest(RETRY_MS, signal)) {
        try {
            const mayWrite = (await api.call("hello")).access === "write";
            signal.throwIfAborted();
            if (!page) {
                page = session ? new LiveSession(api, session, mayWrite) : new Overview(api);
                fill(stage, page.root);
                fill(
                    account,
                    !mayWrite && element("span", "chip", "read-only"),
                    button("Sign out", () => signIn(null)),
                );
            }
            await page.follow(signal, () => {
                lostAt = 0;
                showLink("");
            });
        } catch (error) {
            lostAt ||= Date.now() / 1000;
            if (signal.aborted) {
                return;
            } else if (!(error instanceof Refusal)) {
                showLink(
                    `No contact with narxd since ${formatTime(lostAt)}. This page is out of date.`,
                );
            } else if (error.code === "denied") {
                askForToken(error.message);
            } else {
                showLink(error.message, "Waiting");
            }
        }
    }
}

function navigate() {
    const place = new URLSearchParams(location.hash.slice(1));
    const [offered, session] = [place.get("token"), place.get("session")];
    if (offered) {
        place.delete("token");
        history.replaceState(null, "", `#${place}`);
        signIn(offered);
        return;
    }
    visit.abort();
    visit = new AbortController();
    document.title = "narxd";
    const token = localStorage.getItem(TOKEN_KEY);
    if (!token) {
        askForToken("");
        return;
    }
    fill(stage);
    fill(crumbs, session && element("a", { href: "#" }, "All sessions"));
    watchHealth(new Api(token), visit.signal);
    showPage(new Api(token), session, visit.signal);
}

setTheme(localStorage.getItem(THEME_KEY));
document.body.append(
    topBar(
        crumbs,
        linkState,
        account,
        themeButton((theme) => localStorage.setItem(THEME_KEY, theme)),
    ),
    linkNotice,
    healthNotice,
    stage,
);
addEventListener("hashchange", navigate);
navigate();
