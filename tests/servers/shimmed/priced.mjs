// The tool of ../priced.py.
import { z } from "zod";

export function register(server) {
  const definition = {
    description: "Multiplies a price in cents by the number of items.",
    inputSchema: z.object({ cents: z.int(), skus: z.string() }),
    outputSchema: z.object({ cents: z.int(), currency: z.string() }),
  };
  server.registerTool("total", definition, ({ cents, skus }) => {
    const total = { cents: cents * skus.split(",").length, currency: "usd" };
    return { content: [{ type: "text", text: JSON.stringify(total) }], structuredContent: total };
  });
}
