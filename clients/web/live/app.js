// The dashboard's start: signs in, shows the page that the address names, and keeps it connected.
import { button, element, fill } from "../dom.js";
import { setTheme, tell, themeButton, topBar } from "../frame.js";
import { amendPlace, readPlace } from "../place.js";
import { formatTime } from "../format.js";
import { Api, Refusal, repeat, rest } from "./api.js";
import { Overview, overviewLink } from "./overview.js";
import { LiveSession } from "./session.js";
import { TOKEN_KEY, tryToken, signInForm } from "./signin.js";

const THEME_KEY = "narxd-theme";
const [RETRY_MS, HEALTH_MS] = [1000, 5000];

const crumbs = element("span", "crumbs");
const linkState = element("span");
const account = element("span", "account");
const [linkNotice, healthNotice] = [0, 1].map(() =>
    element("p", { className: "notice", role: "alert" }),
);
const stage = element("div", "page");
let visit = new AbortController();
/** A link's token, from when it leaves the address until narxd has judged it. */
let offered = "";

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

function signOut() {
    localStorage.removeItem(TOKEN_KEY);
    navigate();
}

/** @param {string} problem */
function askForToken(problem) {
    visit.abort();
    showLink("");
    [linkState, account, crumbs, healthNotice].forEach((part) => fill(part));
    fill(
        stage,
        signInForm(problem, ({ token, ...place }) => {
            offered = token;
            amendPlace(place);
            navigate();
        }),
    );
}

/** @param {Api} api */
function watchHealth(api) {
    const check = async () => {
        // The page's own connection reports a daemon that does not answer.
        const { reason } = await api.probe("health").catch(() => ({}));
        healthNotice.textContent = reason ? `narxd is unwell: ${reason}` : "";
    };
    repeat(check, HEALTH_MS, 0, api.signal);
}

/**
 * Null if there is no token to go by.
 * @param {AbortSignal} signal
 */
async function openPage(signal) {
    const remark = offered && (await tryToken(offered, signal));
    const token = localStorage.getItem(TOKEN_KEY);
    offered = "";
    if (!token) {
        askForToken(remark);
        return null;
    }
    tell(remark);
    const api = new Api(token, signal);
    const hello = await api.probe("hello");
    const session = readPlace().get("session");
    const page = session ? new LiveSession(api, session, hello) : new Overview(api);
    fill(stage, page.root);
    fill(crumbs, session && element("a", { href: overviewLink() }, "‹ Sessions"));
    fill(
        account,
        hello.access !== "write" && element("span", "chip", "read-only"),
        button("Sign out", signOut),
    );
    watchHealth(api);
    return page;
}

/** @param {AbortSignal} signal */
async function keepConnected(signal) {
    /** @type {LiveSession | Overview | null} */
    let page = null;
    let lostAt = 0;
    for (; !signal.aborted; await rest(RETRY_MS, signal)) {
        try {
            page ??= await openPage(signal);
            await page?.follow(() => {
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
    offered = readPlace().get("token") ?? offered;
    amendPlace({ token: null });
    visit.abort();
    visit = new AbortController();
    document.title = "narxd";
    fill(stage);
    scrollTo(0, 0);
    keepConnected(visit.signal);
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
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
// Signing in or out in one tab does so in all.
addEventListener("storage", ({ key }) => (key === TOKEN_KEY || key === null) && navigate());
navigate();
