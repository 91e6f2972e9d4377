// A session's results as plots need them: the least and greatest value at each point.

export const [SEQ, FLAGS] = [0, 2];
export const [OUT_OF_RANGE, SPIKE, AFTER_GAP] = [1, 2, 4];

export class Trace {
    /**
     * @param {Layout} layout
     * @param {number} span how many of the latest results to keep
     */
    constructor(layout, span = Infinity) {
        this.layout = layout;
        this.span = span;
        this.step = 1;
        /** @type {Value[][]} */
        this.low = [];
        /** @type {Value[][]} */
        this.high = [];
        /** @type {number[]} */
        this.seq = [];
    }

    /**
     * Points that start no earlier than the new ones are replaced by them.
     * @param {Envelope} envelope
     */
    add({ step, low, high = low }) {
        if (!low.length) {
            return;
        }
        const oldest = Number(high[high.length - 1][SEQ]) - this.span;
        const kept = this.seq.filter((seq) => seq < Number(low[0][SEQ])).length;
        this.high = [...this.high.slice(0, kept), ...high].filter(
            (row) => Number(row[SEQ]) > oldest,
        );
        this.low = [...this.low.slice(0, kept), ...low].slice(-this.high.length);
        this.seq = this.low.map((row) => Number(row[SEQ]));
        this.step = step;
    }

    /** @returns {[number, number]} */
    get range() {
        return [this.seq[0] ?? 0, this.high.at(-1)?.[SEQ] ?? 1];
    }

    /** @param {number} input */
    inputColumn(input) {
        return FLAGS + 1 + Number(this.layout.stamped) + input;
    }

    /** @param {number} output */
    outputColumns(output) {
        const { columns, inputs } = this.layout;
        const first = this.inputColumn(inputs) + 4 * output;
        return {
            measured: first,
            predicted: first + 1,
            residual: first + 2,
            sigma: first + 3,
            simulated: (this.low[0] ?? []).length > columns.length ? columns.length + output : -1,
        };
    }

    /**
     * @param {string} name
     * @param {number} column
     * @returns {import("./plot.js").Layer}
     */
    layer(name, column) {
        const high = this.step > 1 ? this.high.map((row) => row[column]) : undefined;
        return { name, x: this.seq, low: this.low.map((row) => row[column]), high };
    }

    /**
     * Two standard deviations either side of a column, or of zero.
     * @param {number} sigma the column that holds them
     * @param {number} [centre]
     * @returns {import("./plot.js").Layer}
     */
    interval(sigma, centre) {
        /** @type {(rows: Value[][], reach: number) => Value[]} */
        const side = (rows, reach) =>
            rows.map((row, i) => {
                const [middle, deviation] = [centre ? row[centre] : 0, this.high[i][sigma]];
                return middle === null || deviation === null ? null : middle + reach * deviation;
            });
        return { name: "interval", x: this.seq, low: side(this.low, -2), high: side(this.high, 2) };
    }

    /**
     * Where any result had this flag.
     * @param {number} flag
     */
    flagged(flag) {
        return this.seq.filter((_, i) => Number(this.high[i][FLAGS]) & flag);
    }
}
