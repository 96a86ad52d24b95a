// Calls one tool of server.ts with the official client: call.ts TOOL [NAME=VALUE ...]
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [name, ...pairs] = process.argv.slice(2);
const client = new Client({ name: "call", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command: "node", args: ["--import", "tsx", "server.ts"] }));
await client.listTools();
const result = await client.callTool({ name, arguments: Object.fromEntries(pairs.map((pair) => pair.split("="))) });
for (const block of result.content as { text: string }[]) console.log(block.text);
await client.close();
