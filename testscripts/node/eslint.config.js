// `npm run check` runs this from the repository's root. Add each new script to one of the lists, and one that the
// console loads to tsconfig.json too.
import js from "@eslint/js";
import globals from "globals";

const inConsole = ["runtime/internal/console/web/{people,signins,sso}.js"];
const inTests = ["testscripts/node/{browser,console-sso,console-trust,eslint.config,hosted-*,link-sso,oidc-provider,sse-server}.js"];

export default [
  { ignores: ["**/*.{js,mjs,cjs}", ...[...inConsole, ...inTests].map((files) => `!${files}`)] },
  js.configs.recommended,
  { files: inConsole, languageOptions: { globals: globals.browser } },
  // Tests pass some of their functions to a browser.
  { files: inTests, languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
