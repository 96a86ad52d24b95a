// A handler gives `{ needs }`, the kind of a list that it must see first, or `{ answer }` for the caller,
// or any of `{ params, edit }`: what the server gets, and a function that may replace its reply.
const HANDLERS = new Map/*:: <string, (request: Json) => Json> */([
  ["initialize", handleHandshake],
  ["server/discover", handleHandshake],
  ["tools/call", (request) => handleCall(request, "tool")],
  ["prompts/get", (request) => handleCall(request, "prompt")],
  ["tools/list", (request) => handleList(request, "tool")],
  ["prompts/list", (request) => handleList(request, "prompt")],
  ["resources/list", (request) => handleResourceList(request, "resources")],
  ["resources/templates/list", (request) => handleResourceList(request, "resourceTemplates")],
  ["resources/read", handleResourceRead],
  ["completion/complete", (request) => FEATURES.completions?.(request) ?? {}],
  ["tasks/get", (request) => handleTask(request, editTaskStatus)],
  ["tasks/result", (request) => handleTask(request, editCallReply)],
]);

const KIND_BY_CALL_METHOD = new Map([["tools/call", "tool"], ["prompts/get", "prompt"]]);

// Filled by the first request that needs it, which keeps start-up fast.
const PARSED /*: Json */ = {};

// Gives what is known of a name that the migrations concern.
function findEntry(kind /*: Json */, name /*: Json */) /*: Json */ {
  const entries = indexEntries().get(kind);
  if (typeof entries?.get(name) === "string") entries.set(name, JSON.parse(entries.get(name)));
  return entries?.get(name);
}

// By kind and name, an entry, or its JSON until it is first needed.
function indexEntries() /*: Json */ {
  if (!PARSED.entries) {
    PARSED.entries = new Map([["tool", new Map()], ["prompt", new Map()]]);
    for (const [kind, name, text] of asList(entryRows())) PARSED.entries.get(kind).set(name, text);
  }
  return PARSED.entries;
}

function asObject(value /*: Json */) /*: Json */ {
  return isObject(value) ? value : {};
}

function asList(value /*: Json */) /*: Json[] */ {
  return Array.isArray(value) ? value : [];
}

// A server hands over live objects, which may hold dates and undefined. This gives what its caller would read.
function asSent(value /*: Json */) /*: Json */ {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
}

function without(fields /*: Json */, keys /*: string[] */) /*: Json */ {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

function withMeta(fields /*: Json */, key /*: string */, value /*: Json */) /*: Json */ {
  return withMembers(fields, [["_meta", withMembers(asObject(fields._meta), [[key, value]])]]);
}

// The `tag` goes, so that a cache does not take the edited result for the server's own.
function editedReply(result /*: Json */, edits /*: Json */) /*: Json */ {
  return { result: { ...without(result, ["tag"]), ...edits } };
}

function errorReply(code /*: number */, message /*: string */) /*: Json */ {
  return { error: { code, message } };
}

function resultReply(params /*: Json */, result /*: Json */, isCacheable = false) /*: Json */ {
  if (!params._meta?.[PROTOCOL.revision]) return { result };
  const hints = isCacheable ? { ttlMs: 0, cacheScope: "private" } : {};
  return { result: { ...result, resultType: "complete", ...hints } };
}
