// A handler gives `{ needs }`, the kind of a list that it must see first, or `{ answer }` for the caller,
// or any of `{ params, edit }`: what the server gets, and a function that may replace its reply.
const HANDLERS = new Map/*:: <string, (request: Json) => Json> */([
  ["initialize", handleHandshake],
  ["server/discover", handleHandshake],
  ["resources/list", (request) => handleResourceList(request, "resources")],
  ["resources/templates/list", (request) => handleResourceList(request, "resourceTemplates")],
  ["resources/read", handleResourceRead],
  ["tools/call", (request) => handleCall(request, "tool")],
  ["tools/list", (request) => handleList(request, "tool")], // only with toolListings
  ["prompts/get", (request) => handleCall(request, "prompt")], // only with prompts
  ["prompts/list", (request) => handleList(request, "prompt")], // only with promptListings
  ["completion/complete", handleCompletion], // only with prompts
  ["tasks/get", (request) => handleTask(request, editTaskStatus)], // only with results
  ["tasks/result", (request) => handleTask(request, editCallReply)], // only with results
]);

// Gives what is known of a name that the migrations concern.
const findEntry = makeLookup("entry");

// Nothing is read or parsed until it is needed, which keeps start-up fast.
function makeLookup(table /*: string */) {
  let tables /*: Json */;
  return (kind /*: Json */, name /*: Json */) /*: Json */ => {
    if (!tables) {
      tables = { tool: new Map(), prompt: new Map() };
      for (const row of readRows(table)) tables[row[1]].set(row[2], row[3]);
    }
    const found = tables[kind]?.get(name);
    return typeof found === "string" ? tables[kind].set(name, JSON.parse(found)).get(name) : found;
  };
}

// Each row has its table, a kind, a name and JSON.
function readRows(table /*: string */) /*: Json[] */ {
  return rows().filter((row) => row[0] === table);
}

// Gives an entry or a listing as it is in the caller's profile, which shows in the tools that the server lists.
function chooseVariant(item /*: Json */, tools /*: Json */) /*: Json */ {
  // The list has not been sent yet, so it may hold what JSON leaves out.
  const asSent = (value /*: Json */) => JSON.parse(JSON.stringify(value ?? null));
  const hasFields = ([name, fields] /*: Json */) =>
    Object.keys(fields).every((key) => sameJson(asSent(tools?.get(name)?.[key]), fields[key]));
  return asList(item.variants).find(({ marks }) => Object.entries(marks).every(hasFields))?.data ?? item;
}

function asObject(value /*: Json */) /*: Json */ {
  return isObject(value) ? value : {};
}

function asList(value /*: Json */) /*: Json[] */ {
  return Array.isArray(value) ? value : [];
}

function without(fields /*: Json */, keys /*: string[] */) /*: Json */ {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

function withMeta(fields /*: Json */, meta /*: Json */) /*: Json */ {
  return { ...fields, _meta: { ...asObject(fields._meta), ...meta } };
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
