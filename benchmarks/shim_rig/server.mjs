// Serves echo.mjs on stdio: server.mjs direct|shim|"by hand".
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { buildServer } from "./echo.mjs";
import { withMigrations } from "./mcpver-shim.js";

// The alias that a maintainer would write without the shim, with the same notice.
function addAlias(server) {
  const message = "Deprecated: say will be removed. Use echo instead, with text in place of words.";
  server.registerTool("say", { inputSchema: { words: z.string() } }, ({ words }) => ({
    content: [
      { type: "text", text: words },
      { type: "text", text: message },
    ],
    _meta: { "mcpver/notices": [{ message, name: "say", replacement: "echo" }] },
  }));
}

const way = process.argv[2];
const server = buildServer();
const transport = new StdioServerTransport();
if (way === "by hand") addAlias(server);
await server.connect(way === "shim" ? withMigrations(transport) : transport);
