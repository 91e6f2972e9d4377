// A report's start: shows the data that was written into the page.
import { Columns } from "../data/columns.js";
import { Explorer, WHOLE_POINTS } from "../data/explorer.js";
import { StoredRecord } from "../data/record.js";
import { element } from "../dom.js";
import { themeButton, topBar } from "../frame.js";
import { Scene, SessionView } from "../views/session.js";
import { formatDate } from "../format.js";
import { kindOf, provenanceCard } from "./provenance.js";
import { offerPrinting } from "./paper.js";

/** @param {ReportData} report */
async function showReport(report) {
    const { title, layout, status, origin, rows } = report;
    for (const [name, unit] of Object.entries(origin.units ?? {})) {
        const channel = status.outputs[name] ?? status.inputs[name];
        channel.unit = `${unit} (model: ${channel.unit})`;
    }
    const record = await StoredRecord.open(rows);
    const explorer = new Explorer(record, false);
    explorer.whole = record.read([0, Infinity], WHOLE_POINTS);
    const columns = new Columns(layout, rows.width > layout.columns.length);
    const scene = new Scene(title, columns, explorer, report);
    const view = new SessionView(scene, {});
    view.state.replaceWith(element("span", "chip kind", kindOf(report)));
    view.root.append(provenanceCard(report, false));
    offerPrinting(scene);
    document.title = `${title} · narxd report`;
    document.body.append(
        topBar(element("span", "crumbs", `Report of ${formatDate(origin.made)}`), themeButton()),
        view.root,
    );
}

addEventListener("hashchange", () => location.reload());
Promise.resolve()
    .then(() => showReport(JSON.parse(document.getElementById("report")?.textContent ?? "")))
    .catch((error) =>
        document.body.append(element("p", "notice", `This report is damaged or cut off: ${error}`)),
    );
