// Mouse, touch and keys on a stack of plots that share one axis.
//
// dygraphs has its own, but they act on one plot, keep a phone from scrolling and read nothing on a
// tap. Places here are shares of the plots' width, from 0 to 1.
import { element } from "../dom.js";

/**
 * @typedef {object} Target
 * @property {() => {left: number, width: number}} area in the window's pixels
 * @property {(from: number, to: number) => void} frame brings that part of the width to fill it
 * @property {(place: number | null) => void} point
 * @property {(points: number) => void} step moves the cursor
 * @property {(factor: number) => void} zoom about the cursor
 * @property {() => void} hold keeps a live picture still
 * @property {() => void} showAll
 */

const DRAG_PIXELS = 6;
const WHEEL_PIXELS_TO_DOUBLE = 150;

/**
 * @param {Target} target
 * @returns {Record<string, (shift: boolean) => void>}
 */
function keyActions(target) {
    return {
        ArrowLeft: (shift) => (shift ? target.frame(-0.25, 0.75) : target.step(-1)),
        ArrowRight: (shift) => (shift ? target.frame(0.25, 1.25) : target.step(1)),
        PageUp: () => target.frame(-1, 0),
        PageDown: () => target.frame(1, 2),
        Home: () => target.step(-Infinity),
        End: () => target.step(Infinity),
        "+": () => target.zoom(0.5),
        "=": () => target.zoom(0.5),
        "-": () => target.zoom(2),
        0: () => target.showAll(),
        Escape: () => target.point(null),
    };
}

export class Gestures {
    /**
     * @param {HTMLElement} surface
     * @param {Target} target
     */
    constructor(surface, target) {
        this.surface = surface;
        this.target = target;
        /** @type {Map<number, number>} Where each pointer that is down was last, in pixels. */
        this.pressed = new Map();
        this.startX = 0;
        this.isDragging = false;
        this.selects = false;
        this.band = element("div", { className: "selection", hidden: true });
        surface.append(this.band);

        const keys = keyActions(target);
        surface.onkeydown = (event) => {
            if (event.key in keys && !event.ctrlKey && !event.metaKey && !event.altKey) {
                keys[event.key](event.shiftKey);
                event.preventDefault();
            }
        };
        surface.onpointerdown = (event) => this.press(event);
        surface.onpointermove = (event) => this.move(event);
        surface.onpointerup = surface.onpointercancel = (event) => this.release(event);
        surface.onpointerleave = ({ pointerType }) => pointerType === "mouse" && target.point(null);
        surface.ondblclick = (event) => this.isOnButton(event) || target.showAll();
        surface.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    }

    /** @param {Event} event */
    isOnButton({ target }) {
        return target instanceof Element && Boolean(target.closest("button"));
    }

    /** @param {number} clientX */
    place(clientX) {
        const { left, width } = this.target.area();
        return (clientX - left) / width;
    }

    /** @param {PointerEvent} event */
    press(event) {
        if (event.button || this.isOnButton(event)) {
            return;
        }
        this.surface.setPointerCapture(event.pointerId);
        this.pressed.set(event.pointerId, event.clientX);
        this.startX = event.clientX;
        this.isDragging = this.pressed.size > 1;
        this.selects = event.pointerType === "mouse" && !event.shiftKey;
        if (this.selects) {
            this.target.hold();
        }
    }

    /** @param {PointerEvent} event */
    move({ pointerId, clientX, pointerType }) {
        const last = this.pressed.get(pointerId);
        if (last === undefined) {
            if (pointerType === "mouse") {
                this.target.point(this.place(clientX));
            }
            return;
        }
        this.isDragging ||= Math.abs(clientX - this.startX) > DRAG_PIXELS;
        if (!this.isDragging) {
            return;
        }
        this.pressed.set(pointerId, clientX);
        if (this.selects) {
            const edge = this.surface.getBoundingClientRect().left;
            this.band.hidden = false;
            this.band.style.left = `${Math.min(clientX, this.startX) - edge}px`;
            this.band.style.width = `${Math.abs(clientX - this.startX)}px`;
            return;
        }
        // What was under each finger stays under it.
        const other = [...this.pressed].find(([id]) => id !== pointerId)?.[1];
        const stretch = other === undefined ? 1 : (last - other) / (clientX - other);
        const from = this.place(last) - this.place(clientX) * stretch;
        if (stretch > 0 && stretch < Infinity) {
            this.target.frame(from, from + stretch);
        }
    }

    /** @param {PointerEvent} event */
    release({ pointerId, clientX, type }) {
        this.band.hidden = true;
        if (!this.pressed.delete(pointerId) || type === "pointercancel") {
            return;
        }
        const [start, end] = [this.place(this.startX), this.place(clientX)];
        if (!this.isDragging) {
            this.target.hold();
            this.target.point(end);
        } else if (this.selects) {
            this.target.frame(Math.max(0, Math.min(start, end)), Math.min(1, Math.max(start, end)));
        }
    }

    /**
     * A plain turn is left to scroll the page. A pinch on a touchpad comes as one with Ctrl.
     * @param {WheelEvent} event
     */
    turn(event) {
        const scale = event.deltaMode ? 40 : 1;
        const [across, down] = [event.deltaX * scale, event.deltaY * scale];
        if (event.ctrlKey || event.metaKey) {
            const [factor, place] = [
                2 ** (down / WHEEL_PIXELS_TO_DOUBLE),
                this.place(event.clientX),
            ];
            this.target.frame(place * (1 - factor), place + (1 - place) * factor);
        } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
            const shift = (across || down) / this.target.area().width;
            this.target.frame(shift, 1 + shift);
        } else {
            return;
        }
        event.preventDefault();
    }
}
