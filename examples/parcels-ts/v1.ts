// A parcel service, as first released.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { reply, serve } from "./serve.ts";

const annotations = { readOnlyHint: true };
const trackingNumber = z.string().describe("The parcel's tracking number, e.g. 'PX-1042'.");

await serve(() => {
  const server = new McpServer({ name: "parcels", version: "1.0.0" });
  server.registerTool(
    "get_parcel",
    { description: "Show where a parcel is now.", inputSchema: { id: trackingNumber }, annotations },
    ({ id }) => reply({ id, status: "sent" }),
  );
  server.registerTool(
    "find_parcels",
    {
      description: "List the tracking numbers of a sender's parcels, newest first.",
      inputSchema: { sender_id: z.string(), limit: z.number().int().min(1).max(100).default(20) },
      annotations,
    },
    ({ limit }) => reply({ parcels: ["PX-1042", "PX-1043", "PX-1044"].slice(0, limit) }),
  );
  return server;
});
