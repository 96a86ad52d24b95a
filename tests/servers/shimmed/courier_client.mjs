// The official client, which calls the tools of courier.mjs by their old names and prints what it saw:
// courier_client.mjs ts1|ts2 (URL | COMMAND ARGS). ts1 speaks the legacy era, and ts2 the modern one.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [sdk, command, ...args] = process.argv.slice(2);
const modules =
  sdk === "ts1" ? ["index", "stdio", "streamableHttp"].map((name) => `sdk/client/${name}.js`) : ["client", "client/stdio"];
const parts = Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/${name}`)));

const isHttp = command.startsWith("http");
const requestInit = { headers: { Authorization: "Bearer tracking" } };
const transport = isHttp
  ? new parts.StreamableHTTPClientTransport(new URL(command), { requestInit })
  : new parts.StdioClientTransport({ command, args });
const client = new parts.Client({ name: sdk, version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await client.connect(transport);

function call(name, given, options) {
  const request = { name, arguments: given };
  return sdk === "ts1" ? client.callTool(request, undefined, options) : client.callTool(request, options);
}

async function readText(name) {
  return JSON.parse((await call(name, {})).content[0].text);
}

// From the list it learns the output schemas that it validates against.
const seen = { sessionId: transport.sessionId, tools: (await client.listTools()).tools };
seen.sum = await call("sum", { price: 19.99, skus: ["a", "b"] });
seen.caller = await readText("whoami");

const following = new AbortController();
function onprogress(progress) {
  seen.progress = progress;
  following.abort();
}
await call("follow", { id: "P1" }, { signal: following.signal, onprogress }).catch((error) => {
  if (!following.signal.aborted) throw error;
});
// Without a session, a legacy notification cannot reach the server that has the request.
if (!isHttp || seen.sessionId || sdk === "ts2") seen.cancelled = await readText("await_cancellation");

console.log(JSON.stringify(seen));
await client.close();
