// list_client.py on the TypeScript SDK: list_client.mjs ts1|ts2 KEYS COMMAND ARGS.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.envs/node/package.json", import.meta.url));
const [sdk, keys, command, ...args] = process.argv.slice(2);
const modules = sdk === "ts1" ? ["sdk/client/index.js", "sdk/client/stdio.js"] : ["client", "client/stdio"];
const parts = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));
console.warn = () => {};

const client = new parts.Client({ name: sdk, version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new parts.StdioClientTransport({ command, args }));
const outcomes = [];
for (const key of JSON.parse(readFileSync(keys, "utf8"))) {
  try {
    const result = await client[`list${key[0].toUpperCase()}${key.slice(1)}`]();
    outcomes.push(result[key].length ? "" : "dropped");
  } catch (error) {
    outcomes.push(String(error));
  }
}
console.log(JSON.stringify(outcomes));
await client.close();
