// Talking to the daemon. The token travels in a header, never in an address or a cookie.

/** Three missed heartbeats. */
const PATIENCE_MS = 15000;
const LONGEST_REST_MS = 30000;

/** The daemon answered with an error. */
export class Refusal extends Error {
    /** @param {{code: string, message: string}} error */
    constructor({ code, message }) {
        super(message);
        this.code = code;
    }
}

/**
 * Resolves early if the signal fires.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function rest(ms, signal) {
    return new Promise((resolve) => {
        const wake = () => {
            signal.removeEventListener("abort", wake);
            resolve();
        };
        signal.addEventListener("abort", wake);
        setTimeout(wake, signal.aborted ? 0 : ms);
    });
}

/**
 * Does `work` again and again until the signal fires, resting longer the longer it takes.
 * @param {() => Promise<unknown>} work
 * @param {number} leastMs
 * @param {number} restRatio
 * @param {AbortSignal} signal
 */
export async function repeat(work, leastMs, restRatio, signal) {
    while (!signal.aborted) {
        const start = performance.now();
        await work();
        const pause = restRatio * (performance.now() - start);
        await rest(Math.max(leastMs, Math.min(LONGEST_REST_MS, pause)), signal);
    }
}

export class Api {
    /**
     * @param {string} token
     * @param {AbortSignal} signal ends every request, and forbids new ones
     */
    constructor(token, signal) {
        this.token = token;
        this.signal = signal;
    }

    /**
     * @param {string} path
     * @param {RequestInit} options
     */
    async fetch(path, options) {
        const response = await fetch(path, {
            ...options,
            headers: { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" },
        });
        if (!response.ok) {
            throw new Refusal((await response.json()).error);
        }
        return response;
    }

    /**
     * It waits as long as narxd takes, since asking again would only add to narxd's work.
     * @param {string} method
     * @param {object} parameters
     * @returns {Promise<any>}
     */
    async call(method, parameters = {}, signal = this.signal) {
        const body = JSON.stringify(parameters);
        return (await this.fetch(`api/${method}`, { method: "POST", body, signal })).json();
    }

    /**
     * For a request that narxd answers at once if it is there at all.
     * @param {string} method
     * @param {object} parameters
     */
    probe(method, parameters = {}) {
        const signal = AbortSignal.any([this.signal, AbortSignal.timeout(PATIENCE_MS)]);
        return this.call(method, parameters, signal);
    }

    /**
     * Reads server-sent events until the signal fires, and throws if the stream ends or goes quiet.
     * EventSource would do, if it could send a header.
     * @param {Record<string, string>} query
     * @param {AbortSignal} signal
     * @param {(kind: string, data: any) => void} handle
     */
    async follow(query, signal, handle) {
        const link = new AbortController();
        signal.addEventListener("abort", () => link.abort(), { signal: link.signal });
        let watchdog = setTimeout(() => link.abort(), PATIENCE_MS);
        try {
            signal.throwIfAborted();
            const { body } = await this.fetch(`feed?${new URLSearchParams(query)}`, {
                signal: link.signal,
            });
            const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
            let unread = "";
            for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
                clearTimeout(watchdog);
                watchdog = setTimeout(() => link.abort(), PATIENCE_MS);
                const blocks = (unread + chunk.value).split("\n\n");
                unread = blocks.pop() ?? "";
                for (const block of blocks) {
                    const [, kind, data] = /^event: (\w+)\ndata: ([^\n]*)/.exec(block) ?? [];
                    if (kind && !signal.aborted) {
                        handle(kind, JSON.parse(data));
                    }
                }
            }
            throw new Error("the feed ended");
        } catch (error) {
            if (!signal.aborted) {
                throw error;
            }
        } finally {
            clearTimeout(watchdog);
            link.abort();
        }
    }
}
