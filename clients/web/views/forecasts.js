// How an output's forecasts have done, and room for a live page's what-if.
import { card, element, refresh } from "../dom.js";
import { counted, formatNumber } from "../format.js";
import { forecastScores } from "./scores.js";

export class ForecastCard {
    /** @param {Node} [whatIf] */
    constructor(whatIf) {
        this.past = element("div", "past");
        this.root = card("forecasts", ["Forecasts"], element("div", "halves", this.past, whatIf));
    }

    /**
     * @param {Output} output
     * @param {Value} period
     */
    draw(output, period) {
        const samples = output.response_time;
        const seconds = samples && period ? `, or ${formatNumber(samples * period, "s", 3)}` : "";
        refresh(
            this.past,
            element("h3", {}, "How they have done"),
            element(
                "p",
                "note",
                samples
                    ? `The plant responds in about ${counted(samples, "sample")}${seconds}. `
                    : "",
                "Each forecast was made before its samples were seen.",
            ),
            forecastScores(output),
        );
    }
}
