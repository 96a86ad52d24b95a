// The tools and the prompt of ../depot.py.
import { z } from "zod";

// Closed, so that a strict client would refuse a notice in it.
const outputSchema = z.strictObject({ tool: z.string(), arguments: z.record(z.string(), z.unknown()) });

export function register(server) {
  function addTool(tool, description, fields) {
    server.registerTool(tool, { description, inputSchema: z.object(fields), outputSchema }, (given) => {
      const seen = { tool, arguments: given };
      return { content: [{ type: "text", text: JSON.stringify(seen) }], structuredContent: seen };
    });
  }

  addTool("parcel_action", "Do something with a parcel, as method says.", {
    method: z.enum(["get", "label", "destroy"]),
    parcel_id: z.string().meta({ "x-mcp-header": "Parcel" }),
  });
  addTool("find_parcels", "List the parcels of a sender_id.", {
    sender_id: z.string().meta({ "x-mcp-header": "Sender" }),
    lines: z.array(z.object({ code: z.string() })).optional(),
    offset: z.int().optional(),
  });
  addTool("cancel_parcel", "Stop a delivery.", { parcel_id: z.string() });
  addTool("quote", "Price a delivery.", { weight: z.int() });
  addTool("quote_v2", "Price a delivery, with tax.", { grams: z.int() });
  addTool("book_slot", "Reserve a courier.", { owner: z.string() });

  const claim = { description: "Claim for a lost parcel.", argsSchema: { parcel_id: z.string() } };
  server.registerPrompt("draft_claim", claim, ({ parcel_id }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Draft a claim for ${parcel_id}.` } }],
  }));
}
