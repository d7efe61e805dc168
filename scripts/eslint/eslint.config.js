"use strict";

const { createRequire } = require("node:module");

const requireInstalled = createRequire(require.resolve("../../build/eslint/package.json"));

module.exports = [
  requireInstalled("@eslint/js").configs.recommended,
  {
    languageOptions: {
      sourceType: "commonjs",
      globals: { process: "readonly", setTimeout: "readonly" },
    },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", strict: "error" },
  },
  {
    files: ["**/src/web/pages/*.js"],
    languageOptions: { sourceType: "module", globals: requireInstalled("globals").browser },
    rules: {
      eqeqeq: ["error", "smart"],
      // Users' text must stay text.
      "no-restricted-syntax": ["error", "Identifier[name=/innerHTML|outerHTML|insertAdjacentHTML/i]", "TemplateElement[value.raw=/innerHTML/i]"],
    },
  },
];
