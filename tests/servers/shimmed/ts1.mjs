// Serves tools.mjs through the shim on the first TypeScript SDK: ts1.mjs stdio|stateful|stateless [PORT].
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { authenticate } from "./authenticate.mjs";
import { withMigrations } from "./mcpver-shim.js";
import { register } from "./tools.mjs";

const [transport, port] = process.argv.slice(2);
const sessions = new Map();

function describeRequest(extra) {
  return {
    sessionId: extra.sessionId,
    authInfo: extra.authInfo,
    authorization: extra.requestInfo?.headers.authorization,
    signal: extra.signal,
    progressToken: extra._meta?.progressToken,
    notify: extra.sendNotification,
  };
}

function build() {
  const server = new McpServer({ name: "depot", version: "1" });
  register(server, { describeRequest });
  return server;
}

async function openSession() {
  const session = new StreamableHTTPServerTransport({
    sessionIdGenerator: transport === "stateful" ? randomUUID : undefined,
    onsessioninitialized: (id) => sessions.set(id, session),
  });
  await build().connect(withMigrations(session));
  return session;
}

if (transport === "stdio") {
  build().connect(withMigrations(new StdioServerTransport()));
} else {
  createServer(async (request, response) => {
    request.auth = authenticate(request.headers.authorization);
    const session = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
    await session.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
}
