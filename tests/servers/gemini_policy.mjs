// Gemini CLI's own loader and policy engine, as a library. Reads { folders, tools } and prints each folder's decisions.
import { readFileSync } from "node:fs";

const source = new URL("../../.envs/node/node_modules/@google/gemini-cli-core/dist/src/", import.meta.url);
await import(new URL("index.js", source));
const { PolicyEngine } = await import(new URL("policy/policy-engine.js", source));
const { loadPoliciesFromToml } = await import(new URL("policy/toml-loader.js", source));
const { generateValidName } = await import(new URL("tools/mcp-tool.js", source));

const { folders, tools } = JSON.parse(readFileSync(0, "utf8"));
const decisions = [];
console.debug = console.warn = () => {};
for (const folder of folders) {
  const tier = (path) => (path.endsWith("managed") ? 5 : 4);
  const { rules } = await loadPoliciesFromToml([`${folder}/user`, `${folder}/managed`], tier);
  const engine = new PolicyEngine({ rules });
  const own = [];
  for (const [server, name, hints] of tools) {
    own.push((await engine.check({ name: generateValidName(`${server}_${name}`) }, server, hints)).decision);
  }
  decisions.push(own);
}
process.stdout.write(JSON.stringify(decisions), () => process.exit(0));
