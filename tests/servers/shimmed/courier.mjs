// Tools that show what the SDK gives a handler beside its arguments.
import { once } from "node:events";
import { z } from "zod";
import { register as registerPriced } from "./priced.mjs";

let noteCancellation;
const cancelledParcel = new Promise((resolve) => (noteCancellation = resolve));

const asText = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });

export function register(server, { describeRequest, requireScopes }) {
  const inputSchema = z.object({ parcel_id: z.string() });
  registerPriced(server);

  server.registerTool("show_caller", {}, (context) => {
    const { sessionId, authInfo, authorization } = describeRequest(context);
    return asText({ sessionId, scopes: authInfo?.scopes, authorization });
  });

  // It reports progress, and then runs until it is cancelled.
  server.registerTool("follow_parcel", { inputSchema }, async ({ parcel_id }, context) => {
    const { signal, progressToken, notify } = describeRequest(context);
    const cancelled = once(signal, "abort");
    await notify({ method: "notifications/progress", params: { progressToken, progress: 1, message: parcel_id } });
    await cancelled;
    noteCancellation(parcel_id);
    return asText("cancelled");
  });

  server.registerTool("await_cancellation", {}, async () => asText(await cancelledParcel));

  // Only the second SDK checks scopes.
  const scopeChallenge = requireScopes?.("refunds");
  server.registerTool("refund_parcel", { inputSchema, scopeChallenge }, ({ parcel_id }) => asText(parcel_id));
}
