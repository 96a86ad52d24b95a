// Serves tools.mjs through the shim on the second TypeScript SDK: ts2.mjs stdio|stateful|stateless [PORT].
// Sessions exist only in the legacy era. The other two transports serve both eras.
import { randomUUID } from "node:crypto";
import { serve } from "@hono/node-server";
import {
  createMcpHandler,
  McpServer,
  requireScopes,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { authenticate } from "./authenticate.mjs";
import { withMigrations } from "./mcpver-shim.js";
import { register } from "./tools.mjs";

const [transport, port] = process.argv.slice(2);
const sessions = new Map();

function describeRequest(context) {
  return {
    sessionId: context.sessionId,
    authInfo: context.http?.authInfo,
    authorization: context.http?.req?.headers.get("authorization"),
    signal: context.mcpReq.signal,
    progressToken: context.mcpReq._meta?.progressToken,
    notify: context.mcpReq.notify,
  };
}

function build() {
  const server = new McpServer({ name: "depot", version: "1" });
  register(server, { describeRequest, requireScopes });
  return server;
}

async function openSession() {
  const session = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, session),
  });
  await build().connect(withMigrations(session));
  return session;
}

async function answerInSession(request, options) {
  const session = sessions.get(request.headers.get("mcp-session-id")) ?? (await openSession());
  return session.handleRequest(request, options);
}

function listen(answer) {
  const fetch = (request) => answer(request, { authInfo: authenticate(request.headers.get("authorization")) });
  serve({ fetch, hostname: "127.0.0.1", port: Number(port) });
}

if (transport === "stdio") {
  serveStdio(() => withMigrations(build()));
} else if (transport === "stateful") {
  listen(answerInSession);
} else {
  listen(createMcpHandler(() => withMigrations(build())).fetch);
}
