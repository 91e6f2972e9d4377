// A report's start: shows the data that narxctl wrote into the page.
import { choices, element, fill } from "./dom.js";
import { themeButton, topBar } from "./frame.js";
import { Trace } from "./trace.js";
import { SessionView } from "./view.js";
import { formatCount } from "./words.js";

/** @param {ReportData} report */
function showReport({ title, version, layout, status, events, errors, whole, latest, trial }) {
    const spans = element("div");
    const view = new SessionView(title, layout, { live: false, spans, trial });
    const labels = [["Whole record"], [`Last ${formatCount(latest.low.length * latest.step)}`]];
    /** @param {number} span */
    const choose = (span) => {
        view.trace = new Trace(layout);
        view.trace.add([whole, latest][span]);
        fill(
            spans,
            Number(latest.low[0]?.[0]) > Number(whole.low[0]?.[0]) && choices(labels, span, choose),
        );
        view.redraw("rest");
    };
    Object.assign(view, { status, events, errors });
    choose(0);
    document.title = `${title} · narxd report`;
    document.body.append(
        topBar(
            element("span", "crumbs", "Report"),
            element("span", "note", `version ${version}`),
            themeButton(),
        ),
        view.root,
    );
}

showReport(JSON.parse(document.getElementById("report")?.textContent ?? ""));
