// The rows that a report holds. clients/cli/export/report_rows.h describes their packed form.
import { FLAGS, SEQ } from "./columns.js";
import { firstWhere, rowCount } from "./trace.js";

/** @typedef {import("./trace.js").Point} Point */

const BYTES = Float64Array.BYTES_PER_ELEMENT;

/**
 * @param {Uint8Array} bytes a matrix, row after row
 * @param {number} rows
 */
function transpose(bytes, rows) {
    const [turned, columns] = [new Uint8Array(bytes.length), bytes.length / rows];
    for (let r = 0, at = 0; r < rows; r++) {
        for (let c = 0; c < columns; c++) {
            turned[c * rows + r] = bytes[at++];
        }
    }
    return turned;
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {GenericTransformStream} stream
 */
function through(bytes, stream) {
    return new Response(new Blob([bytes]).stream().pipeThrough(stream));
}

/**
 * @param {string} text
 * @param {number} width
 */
async function unpack(text, width) {
    const binary = atob(text);
    const packed = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
    const planes = await through(packed, new DecompressionStream("deflate")).arrayBuffer();
    return new Float64Array(transpose(new Uint8Array(planes), width * BYTES).buffer);
}

/**
 * @param {Row[]} rows
 * @param {number} width
 * @returns {Promise<string>}
 */
async function pack(rows, width) {
    const values = new Float64Array(rows.length * width).map(
        (_, i) => rows[Math.floor(i / width)][i % width] ?? NaN,
    );
    const planes = transpose(new Uint8Array(values.buffer), rows.length);
    const reader = new FileReader();
    reader.readAsDataURL(await through(planes, new CompressionStream("deflate")).blob());
    await new Promise((resolve) => reader.addEventListener("loadend", resolve));
    return String(reader.result).split(",")[1];
}

/**
 * @param {Point[]} points
 * @param {number} width
 * @returns {Promise<PackedRows>}
 */
export async function packPoints(points, width) {
    const step = points.reduce((most, point) => Math.max(most, rowCount(point)), 1);
    /** @type {(take: (point: Point) => Row, size: number) => Promise<string>} */
    const part = (take, size) => pack(points.map(take), size);
    return {
        step,
        width,
        low: await part(({ low }) => low, width),
        high: step > 1 ? await part(({ high }) => high, width) : undefined,
        times: await part(({ time }) => [time ?? null], 1),
    };
}

export class StoredRecord {
    /** @param {PackedRows} packed */
    static async open({ step, width, low, high, times }) {
        const lows = await unpack(low, width);
        const highs = high ? await unpack(high, width) : lows;
        return new StoredRecord(step, width, lows, highs, times ? await unpack(times, 1) : []);
    }

    /**
     * @param {number} step the results that each of its rows stands for
     * @param {number} width
     * @param {Float64Array} low
     * @param {Float64Array} high
     * @param {Row} times
     */
    constructor(step, width, low, high, times) {
        this.step = step;
        this.width = width;
        this.low = low;
        this.high = high;
        this.times = times;
        this.count = low.length / width;
    }

    /**
     * @param {number} first
     * @param {number} end
     * @returns {Point}
     */
    merge(first, end) {
        const { width } = this;
        const time = this.times[first];
        if (end - first === 1) {
            const [low, high] = [this.low, this.high].map((all) =>
                all.subarray(first * width, end * width),
            );
            return { low, high, time };
        }
        const low = new Float64Array(width).fill(Infinity);
        const high = new Float64Array(width).fill(-Infinity);
        const holes = new Uint8Array(width);
        let flags = 0;
        for (let at = first * width; at < end * width; at += width) {
            flags |= this.high[at + FLAGS];
            for (let c = 0; c < width; c++) {
                if (Number.isFinite(this.low[at + c])) {
                    low[c] = Math.min(low[c], this.low[at + c]);
                    high[c] = Math.max(high[c], this.high[at + c]);
                } else {
                    holes[c] = 1;
                }
            }
        }
        high[FLAGS] = flags;
        return { low, high, time, holes };
    }

    /**
     * Points start at multiples of a power of two, so that they stay put as the range moves.
     * @param {Interval} range
     * @param {number} most points
     */
    read([from, to], most) {
        const { width, count } = this;
        const first = firstWhere(count, (i) => this.high[i * width + SEQ] >= from);
        const end = firstWhere(count, (i) => this.low[i * width + SEQ] > to);
        const step = 2 ** Math.max(0, Math.ceil(Math.log2((end - first) / most)));
        const points = [];
        for (let i = first - (first % step); i < end; i += step) {
            points.push(this.merge(i, Math.min(count, i + step)));
        }
        return points;
    }

    /** @param {Interval} range */
    detail(range) {
        return this.read(range, Infinity);
    }
}
