function appendNotices(result /*: Json */, call /*: Json */) /*: Json */ {
  const content = result.content ?? [];
  if (call.notices.length === 0 || !Array.isArray(content) || result._meta?.[PROTOCOL.notices]) return result;
  const text = call.notices.length === 1 ? call.notices[0].message : joinMessages(call.notices);
  // The new key stands before the spread, because Node is slow to add one after it.
  const edited = { _meta: undefined, ...result };
  edited._meta = { [PROTOCOL.notices]: call.notices, ...asObject(result._meta) };
  edited.content = [...content, textBlock(text)];
  if (call.branch.hasOpenOutput && hasRoomForNotice(call.outputSchema)) addStructuredNotice(edited, text); // only with openOutputs
  return edited;
}

// An object with `toJSON` is not sent as its fields.
function addStructuredNotice(result /*: Json */, text /*: string */) /*: void */ {
  const fields = result.structuredContent;
  if (!isObject(fields) || typeof fields.toJSON === "function" || PROTOCOL.structuredNotice in fields) return;
  result.structuredContent = { ...fields, [PROTOCOL.structuredNotice]: text };
}

// Whether the schema declares properties, and is sure to allow the notice beside them.
function hasRoomForNotice(schema /*: Json */) /*: boolean */ {
  const names = Object.keys(asObject(schema?.properties));
  if (names.length === 0 || names.includes(PROTOCOL.structuredNotice)) return false;
  const others = schema.additionalProperties ?? true;
  const isPlain = Object.keys(schema).every((keyword) => PROTOCOL.plainKeywords.includes(keyword));
  return isPlain && (others === true || JSON.stringify(others) === "{}");
}

function joinMessages(notices /*: Json[] */) /*: string */ {
  return notices.map((notice) => notice.message).join(" ");
}

function describeWithNotices(definition /*: Json */, notices /*: Json[] */) /*: Json */ {
  if (notices.length === 0 || definition._meta?.[PROTOCOL.notices]) return definition;
  const own = typeof definition.description === "string" ? definition.description : "";
  let description = `${joinMessages(notices)}\n\n${own}`.trimEnd();
  const limit = PROTOCOL.maxDescription;
  if (isLonger(description, limit) && !isLonger(own, limit)) {
    description = `${Array.from(description).slice(0, limit - 1).join("")}\u2026`;
  }
  return { ...withMeta(definition, { [PROTOCOL.notices]: notices }), description };
}

// Counts characters, which `length` does not.
function isLonger(text /*: string */, limit /*: number */) /*: boolean */ {
  return text.length > limit && Array.from(text).length > limit;
}
