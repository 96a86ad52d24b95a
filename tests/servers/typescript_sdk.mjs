// The server of python_sdk.py on the TypeScript SDK: typescript_sdk.mjs ts1|ts2 TRANSPORT [PORT].
// With LEGACY_CLIENTS=reject, ts2 serves the modern era alone.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.envs/node/package.json", import.meta.url));
const [sdk, transport, port] = process.argv.slice(2);
const v1 = (name) => require(`@modelcontextprotocol/sdk/server/${name}.js`);
const { McpServer, ResourceTemplate } = sdk === "ts1" ? v1("mcp") : require("@modelcontextprotocol/server");
const { z } = require("zod");

function build() {
  const server = new McpServer({ name: "depot", version: "1" }, { instructions: "Track parcels." });
  const shape = (fields) => (sdk === "ts1" ? fields : z.object(fields));
  const inputSchema = shape({ parcel_id: z.string(), detailed: z.boolean().default(false) });
  const read = () => ({ contents: [] });
  server.registerTool("track", { description: "Show where a parcel is.", inputSchema }, () => ({ content: [] }));
  server.registerPrompt("claim", { argsSchema: shape({ parcel_id: z.string() }) }, () => ({ messages: [] }));
  server.registerResource("rates", "depot://rates", {}, read);
  server.registerResource("label", new ResourceTemplate("depot://labels/{parcel_id}", { list: undefined }), {}, read);
  return server;
}

if (sdk === "ts2") {
  require("@modelcontextprotocol/server/stdio").serveStdio(build, { legacy: process.env.LEGACY_CLIENTS ?? "serve" });
} else if (transport === "stdio") {
  await build().connect(new (v1("stdio").StdioServerTransport)());
} else if (transport === "streamable-http") {
  const sessions = new Map();
  createServer(async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new (v1("streamableHttp").StreamableHTTPServerTransport)({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, session),
      });
      await build().connect(session);
    }
    await session.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
} else {
  let stream;
  createServer(async (request, response) => {
    if (request.method === "GET") {
      stream = new (v1("sse").SSEServerTransport)("/messages", response);
      await build().connect(stream);
    } else if (request.url.startsWith("/messages")) {
      await stream.handlePostMessage(request, response);
    } else {
      response.writeHead(404).end();
    }
  }).listen(port, "127.0.0.1");
}
