import js from "@eslint/js";
import typescript from "typescript-eslint";

const MARKUP = "Names and output are text: never turn a string into markup.";

export default typescript.config({
  files: ["**/*.ts", "**/*.tsx"],
  extends: [js.configs.recommended, typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: "error",
    // A terminal is driven by control characters.
    "no-control-regex": "off",
    "no-restricted-syntax": [
      "error",
      { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: MARKUP },
      { selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]", message: MARKUP },
    ],
  },
});
