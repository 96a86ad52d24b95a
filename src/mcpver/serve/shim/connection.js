const LIST_LIFETIME_MS = 30000;

const MAX_PAGES = 1000;

// No caller can guess it, so the replies to our own requests cannot be mistaken for a caller's.
const OWN_ID_PREFIX = `mcpver-${Math.random()}-`;

// Stands between one transport and its server, and follows each request that the migrations concern to its reply.
class Connection {
  transport /*: Json */;
  deliver /*: Json */;
  write /*: Json */;
  options /*: Json */;
  // By id, the functions that edit the replies which are still to come.
  edits /*: Map<Json, Json> */ = new Map();
  // The first of these waits for one of the server's lists. The others wait so that calls keep their order.
  queue /*: Json[] */ = [];
  // Our own request for a page of that list.
  asking /*: Json */ = undefined;
  // By kind, the last whole list. A change replaces the object, so that a list on its way is not kept.
  lists /*: Json */ = {};
  clientInfo /*: Json */ = undefined;

  constructor(transport /*: Json */, options /*: Json */) {
    this.transport = transport;
    this.deliver = transport.onmessage.bind(transport);
    this.write = transport.send.bind(transport);
    this.options = options;
  }

  receive(message /*: Json */, extra /*: Json */) /*: void */ {
    if (message.method === "notifications/cancelled") this.cancel(message.params?.requestId, extra);
    const handler = message.id === undefined ? undefined : HANDLERS.get(message.method);
    if (!handler) return this.deliver(message, extra);
    const request = { message, extra, handler, params: asObject(message.params), lists: {}, connection: this };
    if (this.queue.length === 0 && !this.dispatch(request)) return;
    this.queue.push(request);
    if (this.queue.length === 1) void this.workOffQueue();
  }

  // Forwards or answers a request. If it needs a list first, gives the kind of that list.
  dispatch(request /*: Json */) /*: string | undefined */ {
    const { message, extra, handler } = request;
    const { needs, answer, params, edit } = attempt(handler, request, { answer: INTERNAL_ERROR });
    if (edit) this.edits.set(message.id, edit);
    if (answer) {
      const written = this.write({ jsonrpc: "2.0", id: message.id, ...answer });
      Promise.resolve(written).catch((error) => this.transport.onerror?.(error));
    } else if (!needs) {
      this.deliver(params ? { ...message, params } : message, extra);
    }
    return needs;
  }

  async workOffQueue() /*: Promise<void> */ {
    while (this.queue.length > 0) {
      const request = this.queue[0];
      try {
        const kind = !request.isCancelled && this.dispatch(request);
        if (kind) request.lists[kind] = await this.readList(kind, request);
        else this.queue.shift();
      } catch (error) {
        // A transport reports an exception in its `onmessage` in the same way.
        this.queue.shift();
        this.edits.delete(request.message.id);
        this.transport.onerror?.(error);
      }
    }
  }

  send(message /*: Json */, options /*: Json */) /*: Json */ {
    const { id, method } = message;
    if (method !== undefined) return this.sendFromServer(message, options);
    if (typeof id === "string" && id.startsWith(OWN_ID_PREFIX)) {
      if (id === this.asking?.id) this.asking.resolve(message);
      return Promise.resolve();
    }
    const edit = this.edits.get(id);
    if (edit) this.edits.delete(id);
    const reply = edit && attempt(edit, message, INTERNAL_ERROR);
    return this.write(reply ? { jsonrpc: "2.0", id, ...reply } : message, options);
  }

  // Sends a notification, or a request to the client.
  sendFromServer(message /*: Json */, options /*: Json */) /*: Json */ {
    if (message.method.endsWith("/list_changed")) this.lists = {};
    if (message.method.startsWith("notifications/tasks")) message = editTaskNotification(this, message); // only with results
    // The transport has a stream for the caller's request, and none for ours.
    const isRelatedToOurs = this.asking && options?.relatedRequestId === this.asking.id;
    return this.write(message, isRelatedToOurs ? { ...options, relatedRequestId: this.queue[0]?.message.id } : options);
  }

  // Asks the server in the caller's name. Gives `{ definitions }`, a map by name, or else `{ error }`.
  async readList(kind /*: string */, request /*: Json */) /*: Promise<Json> */ {
    const { lists } = this;
    const meta = without(asObject(request.params._meta), ["progressToken"]);
    const definitions = new Map();
    let params /*: Json */ = Object.keys(meta).length > 0 ? { _meta: meta } : {};
    for (let page = 0; page < MAX_PAGES && !request.isCancelled; page++) {
      const { result, error } /*: Json */ = await new Promise((resolve) => {
        this.asking = { id: OWN_ID_PREFIX + Math.random(), resolve };
        this.deliver({ jsonrpc: "2.0", id: this.asking.id, method: `${kind}s/list`, params }, request.extra);
      });
      this.asking = undefined;
      if (error && error.code !== PROTOCOL.methodNotFound) return { error };
      for (const definition of asList(result?.[`${kind}s`])) definitions.set(definition?.name, definition);
      if (result?.nextCursor == null) return rememberList(lists, kind, definitions, request);
      params = { ...params, cursor: result.nextCursor };
    }
    return errorReply(PROTOCOL.internalError, `The server's ${kind}s/list never ends.`);
  }

  cancel(id /*: Json */, extra /*: Json */) /*: void */ {
    this.edits.delete(id);
    for (const request of this.queue) request.isCancelled ||= request.message.id === id;
    if (!this.asking || !this.queue[0]?.isCancelled) return;
    this.deliver({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: this.asking.id } }, extra);
    this.asking.resolve(INTERNAL_ERROR);
  }

  close() /*: void */ {
    this.edits.clear();
    this.lists = {};
    for (const request of this.queue) request.isCancelled = true;
    this.asking?.resolve(INTERNAL_ERROR);
  }
}

const INTERNAL_ERROR = errorReply(PROTOCOL.internalError, "The migrations could not be applied to this message.");

// Every request gets a reply, even one that is nested too deep to be converted.
function attempt(work /*: Json */, input /*: Json */, fallback /*: Json */) /*: Json */ {
  try {
    return work(input);
  } catch {
    return fallback;
  }
}

function rememberList(lists /*: Json */, kind /*: string */, definitions /*: Json */, request /*: Json */) /*: Json */ {
  lists[kind] = { definitions, token: request.extra?.authInfo?.token, expiresAt: Date.now() + LIST_LIFETIME_MS };
  return lists[kind];
}

// Gives the list that was read for this request, or else a recent one of the same caller.
function findList(request /*: Json */, kind /*: string */) /*: Json */ {
  const known = request.connection.lists[kind];
  const isCurrent = known && known.token === request.extra?.authInfo?.token && Date.now() < known.expiresAt;
  return request.lists[kind] ?? (isCurrent ? known : undefined);
}
