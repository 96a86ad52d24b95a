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
    const own = call.branch.target === entry.name ? undefined : await resolve({ ...context, isMigrated: true });
    const request = { ...context.request, params: forwardedParams(params, call) };
    return own ?? resolve({ ...context, request, isMigrated: true });
  };
}

const KIND_BY_CALL_METHOD = new Map([["tools/call", "tool"], ["prompts/get", "prompt"]]);
