// Where each value stands in a row of results.

export const [SEQ, FLAGS, STAMP] = [0, 2, 3];
export const [OUT_OF_RANGE, SPIKE, AFTER_GAP] = [1, 2, 4];

/**
 * A column that the rows lack is -1.
 * @typedef {{name: string, measured: number}} ChannelColumns
 * @typedef {"predicted" | "residual" | "sigma" | "ahead" | "simulated" | "simulationError"} Derived
 * @typedef {ChannelColumns & Record<Derived, number>} OutputColumns
 */

export class Columns {
    /**
     * @param {Layout} layout
     * @param {boolean} simulated whether each output's free run follows, and then each one's error
     */
    constructor(layout, simulated = false) {
        const { columns, inputs, outputs } = layout;
        const firstInput = STAMP + Number(layout.stamped);
        const firstOutput = firstInput + inputs;
        this.layout = layout;
        /** @type {ChannelColumns[]} */
        this.inputs = columns
            .slice(firstInput, firstOutput)
            .map((name, i) => ({ name, measured: firstInput + i }));
        /** @type {OutputColumns[]} */
        this.outputs = Array.from({ length: outputs }, (_, o) => ({
            name: columns[firstOutput + 4 * o],
            measured: firstOutput + 4 * o,
            predicted: firstOutput + 4 * o + 1,
            residual: firstOutput + 4 * o + 2,
            sigma: firstOutput + 4 * o + 3,
            ahead: layout.ahead ? firstOutput + 4 * outputs + o : -1,
            simulated: simulated ? columns.length + o : -1,
            simulationError: simulated ? columns.length + outputs + o : -1,
        }));
        const added = (simulated ? ["_sim", "_sim_error"] : []).flatMap((suffix) =>
            this.outputs.map(({ name }) => name + suffix),
        );
        this.names = [...columns, ...added];
    }
}
