// What has happened to a session: as a list, and as marks above the plots. Both lead to the place.
import { firstWhere } from "../data/trace.js";
import { button, card, element, fill, refresh } from "../dom.js";
import { counted, formatCount, formatTime, spoken } from "../format.js";
import { tenseFor } from "./advice.js";

/** @typedef {import("./session.js").Scene} Scene */

const GRAVE = ["alarm", "diverged", "damaged"];
const WARY = ["plant_changed", "drift", "silent", "gap", "restart", "uneven", "spike"];
const TONES = ["", "wary", "grave"];
const [LISTED_AT_ONCE, MOST_KEPT] = [100, 5000];
const MARK_PIXELS = 20;

/** @param {SessionEvent} event */
function gravity({ kind }) {
    return GRAVE.includes(kind) ? 2 : Number(WARY.includes(kind));
}

/** @type {(a: SessionEvent, b: SessionEvent) => number} */
const inOrder = (a, b) => a.seq - b.seq || a.index - b.index;

/**
 * Each once, oldest first. A page may stay open for months, so old ones go until they are read again.
 * @param {SessionEvent[]} known
 * @param {SessionEvent[]} more
 */
export function mergeEvents(known, more) {
    const all = [...known.slice(-MOST_KEPT), ...more].sort(inOrder);
    return all.filter((event, i) => i === all.length - 1 || inOrder(event, all[i + 1]));
}

/**
 * @param {Scene} scene
 * @param {{seq: number, output: string | null}} event
 */
export function goToEvent(scene, { seq, output }) {
    const index = scene.columns.outputs.findIndex(({ name }) => name === output);
    scene.output = index < 0 ? scene.output : index;
    scene.explorer.focus(seq);
    scene.redraw("all");
    document.querySelector(".strips")?.scrollIntoView({ block: "nearest" });
}

export class EventList {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.most = scene.isPaper ? Infinity : LISTED_AT_ONCE;
        /** @type {Map<string, HTMLElement>} */
        this.items = new Map();
        this.list = element("ol");
        this.count = element("span", "note");
        this.more = button("Show more", () => {
            this.most += 10 * LISTED_AT_ONCE;
            this.draw();
        });
        this.root = card(
            "events",
            ["Events", this.count],
            element("div", {}, this.list, this.more),
        );
    }

    /** @param {SessionEvent} event */
    item(event) {
        const { seq, time, kind, output, text } = event;
        // In a file's report, the time is only that at which narxctl ran.
        const when = this.scene.report?.origin.files ? "" : `${formatTime(time)} · `;
        const link = element(
            "button",
            { type: "button", onclick: () => goToEvent(this.scene, event) },
            element("b", {}, spoken(kind)),
            output && element("span", {}, output),
            element("span", "note", `${when}sample ${formatCount(seq)}`),
        );
        return element(
            "li",
            TONES[gravity(event)],
            link,
            element("p", {}, tenseFor(this.scene, text)),
        );
    }

    draw() {
        const { events, explorer, picked } = this.scene;
        const ordered = explorer.isLive ? events.toReversed() : events;
        const wanted = ordered.filter((event, i) => i < this.most || event.seq === picked);
        const items = new Map(
            wanted.map((event) => {
                const name = `${event.seq} ${event.index} ${event.time}`;
                const item = this.items.get(name) ?? this.item(event);
                item.classList.toggle("picked", event.seq === picked);
                return [name, item];
            }),
        );
        if (String([...items.keys()]) !== String([...this.items.keys()])) {
            const focused = this.list.querySelector(":focus");
            fill(this.list, ...items.values());
            /** @type {HTMLElement | null} */ (focused)?.focus({ preventScroll: true });
        }
        this.items = items;
        this.more.hidden = wanted.length === events.length;
        refresh(
            this.count,
            events.length ? formatCount(events.length) : !explorer.isStarting && "None",
        );
    }
}

export class EventLane {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
        /** @type {Map<string, HTMLButtonElement>} Kept, so that a moving mark can be pressed. */
        this.marks = new Map();
        this.lane = element("div", "lane");
        this.caption = element("p", "picked");
        this.root = element("div", {}, this.caption, this.lane);
    }

    /** @param {SessionEvent[]} group of events too close to tell apart */
    mark(group) {
        const { scene } = this;
        const [first, last] = [group[0], group[group.length - 1]];
        const [from, to] = [first.seq, last.seq];
        const title =
            group.length > 1
                ? `${counted(group.length, "event")} from sample ${formatCount(from)}`
                : `${spoken(first.kind)}: ${first.text}`;
        const onclick = () => {
            if (to - from > 100) {
                scene.explorer.centre((from + to) / 2, 1.5 * (to - from));
                return;
            }
            const gravest = group.reduce((a, b) => (gravity(b) > gravity(a) ? b : a));
            scene.picked = gravest.seq;
            goToEvent(scene, gravest);
        };
        const className = TONES[group.reduce((most, each) => Math.max(most, gravity(each)), 0)];
        const label = group.length > 99 ? "+" : group.length > 1 && String(group.length);
        return element("button", { className, title, ariaLabel: title, onclick }, label);
    }

    /**
     * @param {Interval} range
     * @param {number} pixels
     */
    draw([from, to], pixels) {
        const { events, picked } = this.scene;
        const start = firstWhere(events.length, (i) => events[i].seq >= from);
        // A command's event is at the sample that has yet to come.
        const end = firstWhere(events.length, (i) => events[i].seq > to + 1);
        const room = (MARK_PIXELS * (to - from)) / pixels;
        /** @type {SessionEvent[][]} */
        const groups = [];
        for (const event of events.slice(start, end)) {
            const group = groups.at(-1);
            if (group && event.seq - group[0].seq < room) {
                group.push(event);
            } else {
                groups.push([event]);
            }
        }
        const marks = new Map(
            groups.map((group) => {
                const name = `${group[0].seq} ${group[0].index} ${group.length}`;
                const mark = this.marks.get(name) ?? this.lane.appendChild(this.mark(group));
                mark.style.setProperty(
                    "--at",
                    String(Math.min(1, (group[0].seq - from) / (to - from))),
                );
                return [name, mark];
            }),
        );
        this.marks.forEach((mark, name) => marks.has(name) || mark.remove());
        this.marks = marks;
        const chosen = events.slice(start, end).filter(({ seq }) => seq === picked);
        refresh(
            this.caption,
            chosen.map(({ kind, text }) => `${spoken(kind)}: ${text}`).join(" · "),
        );
    }
}
