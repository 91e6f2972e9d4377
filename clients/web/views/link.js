// A session's view as it stands in the address.
import { amendPlace, readPlace } from "../place.js";

/** @typedef {import("./session.js").Scene} Scene */

/** Browsers refuse an address that changes with every frame of a drag. */
const SETTLE_MS = 150;
const [SHORTEST_SPAN, LONGEST_SPAN] = [10, 1e9];
let timer = 0;

/** @param {Scene} scene */
export function restoreFromLink(scene) {
    const [place, { explorer }] = [readPlace(), scene];
    const [from, to, span] = ["from", "to", "span"].map((name) => Number(place.get(name) ?? NaN));
    scene.output = scene.columns.outputs.findIndex(({ name }) => name === place.get("output"));
    scene.isFullScale = place.get("scale") === "full";
    if (place.has("hide")) {
        scene.hidden = new Set(place.get("hide")?.split(","));
    }
    if (place.get("span") === "all") {
        explorer.span = Infinity;
    } else if (explorer.isLive && span >= SHORTEST_SPAN && span <= LONGEST_SPAN) {
        explorer.span = Math.round(span);
    }
    if (from >= 0 && to > from && Number.isSafeInteger(Math.ceil(to))) {
        explorer.holdExactly([from, to]);
    }
}

/**
 * @param {Scene} scene
 * @param {Element} root of its views; once that has left the page, the address is another's
 */
export function keepLink(scene, root) {
    const { explorer, columns, hidden } = scene;
    const session = readPlace().get("session");
    clearTimeout(timer);
    timer = setTimeout(() => {
        const names = [...hidden].filter(Boolean).sort().join();
        const isUsual = names === [...scene.hiddenAtFirst()].sort().join();
        if (root.isConnected && readPlace().get("session") === session) {
            amendPlace({
                output: columns.outputs.length > 1 && columns.outputs[scene.output].name,
                span: explorer.isLive && (explorer.span < Infinity ? explorer.span : "all"),
                from: explorer.held && explorer.samples[0],
                to: explorer.held && explorer.samples[1],
                hide: !isUsual && (names || "none"),
                scale: scene.isFullScale && "full",
            });
        }
    }, SETTLE_MS);
}
