// python_client.py on the TypeScript SDK: typescript_client.mjs ts1|ts2 CALLS (URL | COMMAND ARGS).
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.envs/node/package.json", import.meta.url));
const [sdk, calls, command, ...args] = process.argv.slice(2);
const modules =
  sdk === "ts1" ? ["index", "stdio", "streamableHttp"].map((name) => `sdk/client/${name}.js`) : ["client", "client/stdio"];
const parts = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));

const client = new parts.Client({ name: sdk, version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  command.startsWith("http")
    ? new parts.StreamableHTTPClientTransport(new URL(command))
    : new parts.StdioClientTransport({ command, args, env: process.env }),
);
await client.listTools();
const results = [];
for (const [name, given] of JSON.parse(calls)) results.push(await client.callTool({ name, arguments: given }));
console.log(JSON.stringify(results));
await client.close();
