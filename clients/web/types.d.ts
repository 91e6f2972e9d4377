// What the daemon sends: see docs/status.md and docs/http.md. An unknown is null.

type Value = number | null;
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
    reference?: { since: number; drift: Value };
    tests?: Test[];
}

interface Status {
    session: string;
    samples: number;
    seq: number;
    state: string;
    parameters: number;
    verdict: Verdict;
    rate?: Value;
    silent?: boolean;
    idle_s?: Value;
    lags: Record<"na" | "nb" | "nk", Record<string, number>>;
    counts: Record<string, number>;
    inputs: Record<string, Channel>;
    outputs: Record<string, Output>;
    family: string;
}

interface Layout {
    columns: string[];
    inputs: number;
    outputs: number;
    stamped: boolean;
}

interface Envelope {
    step: number;
    low: Value[][];
    high?: Value[][];
}

interface Errors {
    seq: number[];
    rmse: Value[][];
}

interface SessionEvent {
    seq: number;
    time: number;
    kind: string;
    output: string | null;
    text: string;
}

interface Trial {
    outputs: Record<string, { simulation: Fit }>;
}

interface ReportData {
    title: string;
    version: string;
    layout: Layout;
    status: Status;
    events: SessionEvent[];
    whole: Envelope;
    latest: Envelope;
    errors: Errors;
    trial?: Trial;
}
