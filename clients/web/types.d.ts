// What the daemon sends: see status.md and http.md in docs/reference. An unknown is null.

type Value = number | null;
type Row = ArrayLike<Value>;
type Interval = [number, number];
type Verdict = "adequate" | "inadequate" | "undecided";

interface Fit {
    rmse: Value;
    fit: Value;
}

interface Comparison extends Fit {
    last_value?: Fit;
    linear?: Fit;
}

interface Channel {
    unit: string;
    low: Value;
    high: Value;
    absent: number;
}

interface Test {
    test: string;
    input: string | null;
    lags: number[];
    values: Value[];
    band: Value;
    limit: Value;
    applicable: boolean;
    passed: boolean;
}

interface Output extends Channel, Comparison {
    window: number;
    verdict: Verdict;
    advice?: string[];
    ahead?: Comparison & { steps: number };
    response_time?: Value;
    forecasts?: Fit & { steps: number; last_value: Fit };
    tests?: Test[];
}

interface Status {
    session: string;
    samples: number;
    seq: number;
    state: string;
    parameters: number;
    verdict: Verdict;
    period: Value;
    alarms: Alarm[];
    monitoring: boolean;
    replaying?: boolean;
    rate?: Value;
    silent?: boolean;
    idle_s?: Value;
    lags: Record<"na" | "nb" | "nk", Record<string, number>>;
    counts: Record<string, number>;
    inputs: Record<string, Channel>;
    outputs: Record<string, Output>;
    family: string;
    settings?: Record<string, any>;
}

interface Alarm {
    fault: string;
    channel: string | null;
    output: string | null;
    since: number;
    raised: number;
    text: string;
}

interface Listing {
    sessions: Status[];
    unavailable?: { session: string; reason: string }[];
}

interface Layout {
    columns: string[];
    inputs: number;
    outputs: number;
    stamped: boolean;
    timed: boolean;
    ahead: boolean;
}

interface SessionEvent {
    seq: number;
    index: number;
    time: number;
    kind: string;
    output: string | null;
    text: string;
}

interface Forecast {
    unstable: boolean;
    out_of_range: boolean;
    outputs: Record<string, { values: Value[]; sigma: Value[] }>;
}

interface InputResponse {
    unit: string;
    finding: string;
    summary: string;
    share: Value;
    step?: Record<"time" | "values" | "sigma", Value[]>;
    frequency?: Record<
        "frequency" | "magnitude" | "magnitude_sigma" | "phase" | "phase_sigma",
        Value[]
    >;
    steady?: Record<"input" | "output" | "sigma", Value[]>;
}

interface OutputResponse {
    unit: string;
    linear: boolean;
    point: Record<string, Value>;
    out_of_range: boolean;
    inputs: Record<string, InputResponse>;
}

interface PlantResponse {
    time_unit: "s" | "samples";
    outputs: Record<string, OutputResponse>;
}

interface Scores {
    simulation: Fit;
    one_step: Fit;
    held_out_rmse?: Value;
}

// What a report holds: see clients/cli/export/report.h.

interface FitFindings {
    rows: number;
    objective: string;
    method: string;
    outputs: Record<string, Scores>;
    equations?: Record<string, string>;
}

interface Trial {
    rows: number;
    outputs: Record<string, Scores>;
}

interface SourceFile {
    name: string;
    use: "learnt" | "fitted" | "tested";
    samples: number;
    bytes?: number;
    modified?: number;
}

interface Origin {
    made: number;
    version: string;
    command?: string[];
    files?: SourceFile[];
    cautions?: string[];
    notes?: string[];
    units?: Record<string, string>;
}

interface PackedRows {
    step: number;
    width: number;
    low: string;
    high?: string;
    times?: string;
}

interface ReportData {
    title: string;
    origin: Origin;
    layout: Layout;
    status: Status;
    events: SessionEvent[];
    rows: PackedRows;
    /** Or why there is none. */
    response?: PlantResponse | string;
    fit?: FitFindings;
    test?: Trial;
    /** The settings of those names that a fit was given. */
    lags?: unknown;
    model?: unknown;
}
