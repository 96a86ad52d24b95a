function reportUse({ params, extra, connection } /*: Json */, call /*: Json */) /*: void */ {
  const { entry: { kind, name }, branch: { target, oldName }, oldParameters } = call;
  const isRepeat = "requestState" in params || "inputResponses" in params || params._meta?.[PROTOCOL.replayed];
  if (isRepeat || (!oldName && oldParameters.length === 0)) return;
  const client = readClientName(params._meta?.[PROTOCOL.clientInfo]) || readClientName(connection.clientInfo);
  const caller = extra?.authInfo?.clientId ?? "";
  const use = { kind, name, target, oldName, oldParameters, refused: Boolean(call.refusal), client, caller };
  // Neither an exception nor a rejection in the callback may break the call.
  new Promise((resolve) => resolve(connection.options.onUse(use))).catch(() => {});
}

// The caller chose this text, and it may become the label of a metric.
function readClientName(info /*: Json */) /*: string */ {
  // As a literal, this would be built at start-up, which takes about a millisecond.
  const unprintable = new RegExp("[\\p{C}\\p{Zl}\\p{Zp}]", "gu");
  return typeof info?.name === "string" ? info.name.slice(0, 64).trim().replace(unprintable, "?") : "";
}
