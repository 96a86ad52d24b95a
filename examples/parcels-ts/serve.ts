// Speaks stdio, or with a port as its argument, Streamable HTTP.
import { createServer } from "node:http";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { withMigrations } from "./mcpver-shim.ts";

export function reply<T extends object>(value: T) {
  return { content: [{ type: "text" as const, text: JSON.stringify(value) }], structuredContent: value };
}

export async function serve(build: () => McpServer) {
  const port = Number(process.argv[2]);
  if (!port) return build().connect(withMigrations(new StdioServerTransport()));
  createServer(async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await build().connect(withMigrations(transport));
    await transport.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
}
