const LIST_LIFETIME_MS = 30000;

const MAX_PAGES = 1000;

// No caller can guess it, so the replies to our own requests cannot be mistaken for a caller's.
const OWN_ID_PREFIX = `mcpver-${Math.random()}-`;

const ATTACHED = new WeakSet/*:: <object> */();

// The object is changed in place, so that its class and every other reference to it keep working.
function attach(target /*: Json */, options /*: Json */) /*: void */ {
  const isTransport = typeof target?.start === "function" && typeof target.send === "function";
  if (!isTransport && typeof target?.connect !== "function") {
    throw new TypeError("withMigrations takes a transport or a server of the MCP SDK.");
  }
  if (isBare() || ATTACHED.has(target)) return;
  ATTACHED.add(target);
  if (isTransport) attachToTransport(target, options);
  else attachToServer(target, options);
}

function isBare() /*: boolean */ {
  const value = (globalThis /*:: as Json */).process?.env?.[PROTOCOL.bare];
  return Boolean(value) && value !== "0";
}

function attachToServer(server /*: Json */, options /*: Json */) /*: void */ {
  const connect = server.connect.bind(server);
  server.connect = (transport /*: Json */, ...rest /*: Json[] */) => {
    attach(transport, options);
    return connect(transport, ...rest);
  };
  if (server.resolveScopeChallenge) {
    server.resolveScopeChallenge = withTargetScopes(server.resolveScopeChallenge.bind(server));
  }
}

function attachToTransport(transport /*: Json */, options /*: Json */) /*: void */ {
  const start = transport.start.bind(transport);
  // A server sets its callbacks, and then starts the transport.
  transport.start = (...rest /*: Json[] */) => {
    transport.start = start;
    const { onclose } = transport;
    const connection = new Connection(transport, options);
    transport.onmessage = (message /*: Json */, extra /*: Json */) => connection.receive(message, extra);
    transport.send = (message /*: Json */, sendOptions /*: Json */) => connection.send(message, sendOptions);
    transport.onclose = () => {
      connection.close();
      onclose?.call(transport);
    };
    return start(...rest);
  };
  if (transport.setScopeChallengeResolver) {
    const setResolver = transport.setScopeChallengeResolver.bind(transport);
    transport.setScopeChallengeResolver = (resolve /*: Json */) => setResolver(withTargetScopes(resolve));
  }
}

// The SDK checks OAuth scopes by the name in a request, before the shim sees it. An old name must not get past that.
function withTargetScopes(resolve /*: Json */) /*: Json */ {
  return async (context /*: Json */) => {
    const { method, params } = context.request;
    const entry = context.isMigrated ? undefined : findEntry(KIND_BY_CALL_METHOD.get(method), params?.name);
    const call = entry && resolveCall(entry, params.arguments);
    if (!call || call.refusal) return resolve(context);
    // The server may still have a tool of its own under the old name.
    const own = call.target === entry.name ? undefined : await resolve({ ...context, isMigrated: true });
    const request = { ...context.request, params: forwardedParams(params, call) };
    return own ?? resolve({ ...context, request, isMigrated: true });
  };
}

// Stands between one transport and its server, and follows each request that the migrations concern to its reply.
class Connection {
  /*:: transport: Json;
  deliver: Json;
  write: Json;
  options: Json; */
  // By id, the requests that wait for their turn or for their reply.
  pending /*: Map<Json, Json> */ = new Map();
  // The first of these waits for one of the server's lists. The others wait so that calls keep their order.
  queue /*: Json[] */ = [];
  // Our own request for a page of that list.
  asking /*: Json */ = undefined;
  asked = 0;
  // By kind, the last whole list. A change replaces the map, so that a list on its way is not kept.
  lists /*: Map<string, Json> */ = new Map();
  clientInfo /*: Json */ = undefined;

  constructor(transport /*: Json */, options /*: Json */) {
    this.transport = transport;
    this.deliver = transport.onmessage.bind(transport);
    this.write = transport.send.bind(transport);
    this.options = options;
  }

  receive(message /*: Json */, extra /*: Json */) /*: void */ {
    if (message.method === "notifications/cancelled") this.cancel(message.params?.requestId, extra);
    const decide = message.id === undefined ? undefined : HANDLERS.get(message.method);
    if (!decide || (this.queue.length === 0 && isUntouchedCall(message))) return this.deliver(message, extra);
    const request = { message, extra, decide, params: asObject(message.params), lists: {}, connection: this };
    this.pending.set(message.id, request);
    if (this.queue.length === 0 && !this.dispatch(request)) return;
    this.queue.push(request);
    if (this.queue.length === 1) void this.workOffQueue();
  }

  // Forwards or answers a request. If it needs a list first, gives the kind of that list.
  dispatch(request /*: Json */) /*: string | undefined */ {
    const { message, extra } = request;
    const { needs, answer, params, edit } = orInternalError(() => request.decide(request), "answer");
    if (needs) return needs;
    request.edit = edit;
    if (!edit) this.pending.delete(message.id);
    if (answer) {
      const written = this.write({ jsonrpc: "2.0", id: message.id, ...answer });
      Promise.resolve(written).catch((error) => this.transport.onerror?.(error));
    } else {
      this.deliver(params ? { ...message, params } : message, extra);
    }
    return undefined;
  }

  async workOffQueue() /*: Promise<void> */ {
    while (this.queue.length > 0) {
      const request = this.queue[0];
      try {
        const kind = this.pending.get(request.message.id) === request && this.dispatch(request);
        if (kind) request.lists[kind] = await this.readList(kind, request);
        else this.queue.shift();
      } catch (error) {
        // A transport reports an exception in its `onmessage` in the same way.
        this.queue.shift();
        this.pending.delete(request.message.id);
        this.transport.onerror?.(error);
      }
    }
  }

  send(message /*: Json */, options /*: Json */) /*: Json */ {
    if (message.method !== undefined) return this.sendFromServer(message, options);
    if (typeof message.id === "string" && message.id.startsWith(OWN_ID_PREFIX)) {
      if (message.id === this.asking?.id) this.asking.resolve(message);
      return Promise.resolve();
    }
    const edit = this.pending.get(message.id)?.edit;
    if (!edit) return this.write(message, options);
    this.pending.delete(message.id);
    const { reply } = orInternalError(() => ({ reply: edit(message) }), "reply");
    return this.write(reply ? { jsonrpc: "2.0", id: message.id, ...reply } : message, options);
  }

  // Sends a notification, or a request to the client.
  sendFromServer(message /*: Json */, options /*: Json */) /*: Json */ {
    if (message.method.endsWith("/list_changed")) this.lists = new Map();
    if (message.method.startsWith("notifications/tasks")) {
      const edited = editTaskStatus(findTask(this, message.params), { result: message.params });
      if (edited) message = { ...message, params: edited.result };
    }
    // The transport has a stream for the caller's request, and none for ours.
    if (this.asking && options?.relatedRequestId === this.asking.id) {
      options = { ...options, relatedRequestId: this.asking.request.message.id };
    }
    return this.write(message, options);
  }

  // Gives `{ definitions }`, a map by name, with `error` if the server did not give its list to this caller.
  async readList(kind /*: string */, request /*: Json */) /*: Promise<Json> */ {
    const lists = this.lists;
    const meta = { ...asObject(request.params._meta) };
    delete meta.progressToken;
    const base = Object.keys(meta).length > 0 ? { _meta: meta } : {};
    const definitions = new Map();
    let params /*: Json */ = base;
    for (let page = 0; page < MAX_PAGES && this.pending.has(request.message.id); page++) {
      const { result, error } = await this.ask(`${kind}s/list`, params, request);
      if (error && error.code !== PROTOCOL.methodNotFound) return { definitions: new Map(), error };
      for (const definition of asList(result?.[`${kind}s`])) definitions.set(definition?.name, definition);
      if (result?.nextCursor == null) return rememberList(lists, kind, definitions, request);
      params = { ...base, cursor: result.nextCursor };
    }
    return { definitions: new Map(), ...errorReply(PROTOCOL.internalError, `The server's ${kind}s/list never ends.`) };
  }

  // Sends the server a request in a caller's name. It never reaches the transport.
  async ask(method /*: string */, params /*: Json */, request /*: Json */) /*: Promise<Json> */ {
    const id = OWN_ID_PREFIX + this.asked++;
    const reply = await new Promise((resolve) => {
      this.asking = { id, request, resolve };
      this.deliver({ jsonrpc: "2.0", id, method, params }, request.extra);
    });
    this.asking = undefined;
    return reply;
  }

  cancel(id /*: Json */, extra /*: Json */) /*: void */ {
    this.pending.delete(id);
    if (!this.asking || this.asking.request.message.id !== id) return;
    this.deliver({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: this.asking.id } }, extra);
    this.asking.resolve(errorReply(PROTOCOL.internalError, "The request was cancelled."));
  }

  close() /*: void */ {
    this.pending.clear();
    this.lists = new Map();
    this.asking?.resolve(errorReply(PROTOCOL.internalError, "The connection was closed."));
  }
}

function isUntouchedCall({ method, params } /*: Json */) /*: boolean */ {
  return method === "tools/call" && !indexEntries().get("tool").has(params?.name);
}

// Every request gets a reply, even one that is nested too deep to be converted.
function orInternalError(work /*: () => Json */, key /*: string */) /*: Json */ {
  try {
    return work();
  } catch {
    return { [key]: errorReply(PROTOCOL.internalError, "The migrations could not be applied to this message.") };
  }
}

function rememberList(lists /*: Json */, kind /*: string */, definitions /*: Json */, request /*: Json */) /*: Json */ {
  const list = { definitions, token: request.extra?.authInfo?.token, expiresAt: Date.now() + LIST_LIFETIME_MS };
  lists.set(kind, list);
  return list;
}

// Gives the list that was read for this request, or else a recent one of the same caller.
function findList(request /*: Json */, kind /*: string */) /*: Json */ {
  const known = request.connection.lists.get(kind);
  const isCurrent = known && known.token === request.extra?.authInfo?.token && Date.now() < known.expiresAt;
  return request.lists[kind] ?? (isCurrent ? known : undefined);
}
