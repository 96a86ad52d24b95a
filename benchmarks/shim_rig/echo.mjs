// A server of the official SDK whose one tool does nothing, so that the shim's share of a call is at its largest.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";

export function buildServer() {
  const server = new McpServer({ name: "echo", version: "1" });
  const echo = ({ text }) => ({ content: [{ type: "text", text }] });
  server.registerTool("echo", { inputSchema: { text: z.string() } }, echo);
  return server;
}
