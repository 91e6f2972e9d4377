// The forms that dygraphs lacks, drawn on its canvas.

/** @typedef {import("./chart.js").Mark} Mark */

/**
 * A bar from each point's least value to its greatest. Bars reach to their neighbours, so that a
 * step is drawn whole; and they stand on whole pixels, which costs far less than a jagged line.
 * @param {Plotted} series
 * @param {number} opacity
 */
export function paintRanges({ points, drawingContext: canvas, plotArea, color }, opacity) {
    canvas.fillStyle = color;
    canvas.globalAlpha = opacity;
    let [top, bottom] = [Infinity, -Infinity];
    points.forEach((point, i) => {
        const [before, after] = [points[i - 1] ?? point, points[i + 1] ?? point];
        const left = Math.round((before.canvasx + point.canvasx) / 2);
        const right = Math.round((after.canvasx + point.canvasx) / 2) + Number(after === point);
        if (!Number.isNaN(point.y_top)) {
            top = Math.min(top, point.y_top, before.y_bottom || Infinity);
            bottom = Math.max(bottom, point.y_bottom, before.y_top || -Infinity);
        }
        // Points that share a pixel share a bar.
        if (right > left) {
            const [from, to] = [Math.floor(top * plotArea.h), Math.floor(bottom * plotArea.h)];
            canvas.fillRect(left, plotArea.y + from, right - left, to - from + 1);
            [top, bottom] = [Infinity, -Infinity];
        }
    });
}

/** @param {Plotted} series */
export function paintStems({ points, drawingContext: canvas, dygraph, color }) {
    const zero = dygraph.toDomYCoord(0);
    canvas.fillStyle = color;
    for (const { canvasx, canvasy } of points) {
        canvas.fillRect(canvasx - 1.25, zero, 2.5, canvasy - zero);
    }
}

/**
 * @param {CanvasRenderingContext2D} canvas
 * @param {Area} area
 * @param {Mark["form"]} form
 * @param {number[]} places in pixels
 * @param {string} color
 */
export function paintMarks(canvas, { y, h }, form, places, color) {
    canvas.save();
    canvas.fillStyle = color;
    canvas.beginPath();
    for (const x of new Set(places.map(Math.round))) {
        if (form === "rule") {
            canvas.globalAlpha = 0.6;
            canvas.rect(x, y, 1, h);
        } else if (form === "top" || form === "bottom") {
            canvas.rect(x - 1, form === "top" ? y : y + h - 7, 3, 7);
        } else {
            const [tip, base] = form === "above" ? [y, y + 8] : [y + h, y + h - 8];
            canvas.moveTo(x, tip);
            canvas.lineTo(x + 5, base);
            canvas.lineTo(x - 5, base);
        }
    }
    canvas.fill();
    canvas.restore();
}
