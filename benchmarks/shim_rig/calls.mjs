// Alternates single calls between servers with and without the shim, through the official client.
// It prints the median milliseconds for each kind of call.
import assert from "node:assert";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const WARM_UP_ROUNDS = 6000;
const ROUNDS = 1000;
const CURRENT = { name: "echo", arguments: { text: "a,b" } };
const ALIASED = { name: "say", arguments: { words: "a,b" } };
const CONVERTED = { name: "say_all", arguments: { words: ["a", "b"] } };

async function start(way) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: ["server.mjs", way] }));
  await client.listTools();
  return client;
}

async function timeCall(client, call) {
  const started = performance.now();
  const result = await client.callTool(call);
  const elapsed = performance.now() - started;
  assert.equal(result.content[0].text, "a,b");
  return elapsed;
}

const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
const [direct, shim, byHand] = await Promise.all(["direct", "shim", "by hand"].map(start));
// Each server gets every third call, so that all three warm up alike.
const kinds = [
  { name: "direct", client: direct, call: CURRENT, times: [] },
  { name: "aliased by hand", client: byHand, call: ALIASED, times: [] },
];
const shimKinds = [
  { name: "untouched", client: shim, call: CURRENT, times: [] },
  { name: "aliased", client: shim, call: ALIASED, times: [] },
  { name: "converted", client: shim, call: CONVERTED, times: [] },
];
for (let round = -WARM_UP_ROUNDS; round < ROUNDS * shimKinds.length; round++) {
  for (const kind of [...kinds, shimKinds.at(round % shimKinds.length)]) {
    const elapsed = await timeCall(kind.client, kind.call);
    if (round >= 0) kind.times.push(elapsed);
  }
}
console.log(JSON.stringify(Object.fromEntries([...kinds, ...shimKinds].map((kind) => [kind.name, median(kind.times)]))));
await Promise.all([direct, shim, byHand].map((client) => client.close()));
