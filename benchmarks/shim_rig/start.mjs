// start.mjs direct|shim TOOLS prints the milliseconds of CPU from a loaded SDK to the handshake, and on to a list and a call.
// Loading Node and the SDK is left out, because it is the same both ways and varies by more than the shim costs.
import assert from "node:assert";
import { setTimeout } from "node:timers/promises";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";

// The first dynamic import has a cost of its own, which a server that imports the shim statically never pays.
const { buildServer } = await import("./echo.mjs");
const hasShim = process.argv[2] === "shim";
const [client, transport] = InMemoryTransport.createLinkedPair();
const server = buildServer();
// The shim reads an alias's definition only if the server lists its target.
for (let number = 0; number < Number(process.argv[3]); number++) server.registerTool(`read_record_${number}`, {}, () => {});

function request(method, params) {
  return new Promise((resolve) => {
    client.onmessage = resolve;
    client.send({ jsonrpc: "2.0", id: method, method, params });
  });
}

function cpuMillis() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

// Node's background threads are still compiling the SDK, and their time would count.
await setTimeout(200);
const started = cpuMillis();
await server.connect(hasShim ? (await import("./mcpver-shim.js")).withMigrations(transport) : transport);
const clientInfo = { name: "bench", version: "1" };
await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
const handshake = cpuMillis() - started;

await request("tools/list", {});
const call = hasShim ? { name: "say", arguments: { words: "a" } } : { name: "echo", arguments: { text: "a" } };
const { result } = await request("tools/call", call);
const firstCall = cpuMillis() - started;
assert.equal(result.content[0].text, "a");
console.log(JSON.stringify({ handshake, "first call": firstCall }));
