import js from "@eslint/js";

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names, and checks this.
      "no-shadow": "error",
      "prefer-const": "error",
      eqeqeq: "error",
      // Text from a trace must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
