import js from "@eslint/js";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
    js.configs.recommended,
    {
        rules: {
            "no-undef": "off", // tsc knows the browser's globals
            curly: "error",
            eqeqeq: "error",
            "prefer-const": "error",
            "max-lines-per-function": ["error", 70],
            "no-restricted-properties": [
                "error",
                ...MARKUP_SINKS.map((property) => ({
                    property,
                    message: "Names come from users: build elements with dom.js.",
                })),
            ],
        },
    },
];
