// A small plot under a caption, whose values can be read by pointer, touch or keyboard.
import { element, refresh } from "../dom.js";
import { Chart } from "./chart.js";

/** @type {Record<string, number>} */
const KEY_STEPS = {
    ArrowLeft: -1,
    ArrowRight: 1,
    PageUp: -10,
    PageDown: 10,
    Home: -Infinity,
    End: Infinity,
};

export class Figure {
    /** @param {string} label for screen readers */
    constructor(label) {
        this.chart = new Chart(label);
        this.caption = element("figcaption");
        this.reading = element("div", { className: "reading", role: "status" });
        this.root = element("figure", { tabIndex: 0 }, this.caption, this.chart.root, this.reading);
        /** @type {import("./chart.js").Picture} */
        this.picture = { x: [], layers: [] };
        /** @type {(index: number) => string} */
        this.read = () => "";
        this.index = -1;
        this.axis = "";
        // Most are far down the page, where drawing them would only cost frames.
        this.isInSight = false;
        new IntersectionObserver((entries) => {
            this.isInSight = entries[entries.length - 1].isIntersecting;
            this.point(this.index);
        }).observe(this.root);

        this.root.onpointerdown = this.root.onpointermove = ({ clientX }) => {
            const place = this.chart.placeAt(clientX);
            const distances = this.picture.x.map((x) => Math.abs(x - place));
            this.point(distances.indexOf(Math.min(...distances)));
        };
        this.root.onpointerleave = ({ pointerType }) => pointerType === "mouse" && this.point(-1);
        this.root.onblur = () => this.point(-1);
        this.root.onkeydown = (event) => {
            if (event.key in KEY_STEPS && !event.altKey) {
                const wanted = Math.max(0, this.index + KEY_STEPS[event.key]);
                this.point(Math.min(this.picture.x.length - 1, wanted));
                event.preventDefault();
            }
        };
    }

    /** @param {number} index */
    point(index) {
        const { x, marks = [] } = this.picture;
        this.index = index < x.length ? index : -1;
        const cursor = x.slice(this.index, this.index + 1);
        if (this.isInSight || this.root.closest(".paper")) {
            this.chart.draw({
                ...this.picture,
                marks: [...marks, { ink: "soft", form: "rule", x: cursor }],
            });
        }
        refresh(this.reading, cursor.length ? element("b", {}, this.read(index)) : this.axis);
    }

    /**
     * @param {import("./chart.js").Picture} picture
     * @param {string} axis what x is
     * @param {(index: number) => string} read
     * @param {...import("../dom.js").Child} caption
     */
    draw(picture, axis, read, ...caption) {
        Object.assign(this, { picture, axis, read });
        refresh(this.caption, ...caption);
        this.point(this.index);
    }
}
