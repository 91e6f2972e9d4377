// A live session's report: the empty one that narxd serves, with the session's data appended.
import { packPoints } from "../data/record.js";
import { download } from "../dom.js";
import { tell } from "../frame.js";
import { samplesText } from "../views/signals.js";
import { dateAndTime } from "../format.js";
import { radios } from "./dialog.js";
import { Past } from "./past.js";

/**
 * @param {import("./session.js").LiveSession} live
 * @param {import("../views/session.js").Scene} scene
 * @param {Interval} range
 */
async function save(live, { title, columns: { layout }, explorer, events }, range) {
    const { api, hello } = live;
    const { source } = explorer;
    const status = await api.call("status", { session: title });
    const made = Date.now() / 1000;
    /** @type {ReportData} */
    const report = {
        title,
        origin: { made, version: hello.version },
        layout,
        status,
        response: await live.askResponse(),
        // The latest events are at the sample that has yet to come.
        events: source instanceof Past ? await source.events([range[0], range[1] + 1]) : events,
        rows: await packPoints(await source.detail(range), layout.columns.length),
    };
    const empty = await (await api.fetch("report.html", { signal: api.signal })).text();
    // With no "<", nothing in a name can end the element.
    const data = JSON.stringify(report).replaceAll("<", "\\u003c");
    const name = `${title} ${dateAndTime(made).join(" ").replaceAll(":", "")}.html`;
    download(name, [empty, '<script type="application/json" id="report">', data, "</script>\n"]);
    tell(`Saved the report of ${title}.`);
}

/**
 * @param {import("./session.js").LiveSession} live
 * @param {import("../views/session.js").Scene} scene
 * @returns {import("./dialog.js").Question}
 */
export function reportQuestion(live, scene) {
    const ranges = [scene.explorer.extent, scene.explorer.samples];
    const labels = ["All that is stored", "What is in view"];
    return {
        title: `Save a report of ${scene.title}`,
        content: [radios(ranges.map((range, i) => [String(i), labels[i], samplesText(range)]))],
        verb: "Save",
        act: (choice) => save(live, scene, ranges[Number(choice)]),
    };
}
