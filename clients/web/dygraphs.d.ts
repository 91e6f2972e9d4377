// The little of dygraphs that plot/ uses. Debian's package has no types.

declare module "dygraphs" {
    export default class Dygraph {
        constructor(box: HTMLElement, rows: unknown[][], options: object);
        updateOptions(options: object, waitToDraw?: boolean): void;
        resize(): void;
        destroy(): void;
        getArea(): Area;
        toDomXCoord(x: number): number;
        toDataXCoord(pixel: number): number;

        static PLUGINS: unknown[];
        static Plugins: Record<"Axes" | "Grid", unknown>;
        static Plotters: Record<"linePlotter" | "errorPlotter", (series: Plotted) => void>;
        static numericTicks: Ticker;
        static dateTicker: Ticker;
    }
}

type Ticker = (low: number, high: number, pixels: number, option: (name: string) => any) => Tick[];

interface Tick {
    v: number;
    label?: string;
}

interface Area {
    x: number;
    y: number;
    w: number;
    h: number;
}

/** What a plotter is given. `y_top` and `y_bottom` are shares of the area's height. */
interface Plotted {
    points: { canvasx: number; canvasy: number; y_top: number; y_bottom: number }[];
    drawingContext: CanvasRenderingContext2D;
    plotArea: Area;
    color: string;
    dygraph: { toDomYCoord(y: number): number };
}
