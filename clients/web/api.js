// Talking to the daemon. The token travels in a header, never in an address or a cookie.

/** Three missed heartbeats. */
const PATIENCE_MS = 15000;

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

export class Api {
    /** @param {string} token */
    constructor(token) {
        this.token = token;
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
     * @param {string} method
     * @param {object} parameters
     * @returns {Promise<any>}
     */
    async call(method, parameters = {}) {
        const [body, signal] = [JSON.stringify(parameters), AbortSignal.timeout(PATIENCE_MS)];
        return (await this.fetch(`api/${method}`, { method: "POST", body, signal })).json();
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
