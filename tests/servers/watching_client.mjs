// watching_client.py on the TypeScript SDK: watching_client.mjs ts1|ts2 (URL | COMMAND ARGS).
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.envs/node/package.json", import.meta.url));
const [sdk, command, ...args] = process.argv.slice(2);
const modules =
  sdk === "ts1" ? ["index", "stdio", "streamableHttp"].map((name) => `sdk/client/${name}.js`) : ["client", "client/stdio"];
const parts = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));
const print = (tools) => console.log(JSON.stringify(tools.map((tool) => tool.name)));

let onChanged;
const changed = new Promise((resolve, reject) => {
  onChanged = (error, tools) => (error ? reject(error) : resolve(tools));
});
// The SDK follows changes only if the server's capabilities promise them.
const client = new parts.Client(
  { name: sdk, version: "1" },
  { versionNegotiation: { mode: "auto" }, listChanged: { tools: { onChanged } } },
);
await client.connect(
  command.startsWith("http")
    ? new parts.StreamableHTTPClientTransport(new URL(command))
    : new parts.StdioClientTransport({ command, args, env: process.env }),
);
print((await client.listTools()).tools);
print(await changed);
await client.close();
