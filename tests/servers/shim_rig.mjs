// A transport and a server in memory, for the tests of a shim that need to see and time every message.
export class Rig {
  // What the server got, what the caller got, and the options that each message was sent with.
  received = [];
  sent = [];
  sendOptions = [];

  // `answer` gives the server's reply to a request, or nothing to leave it open.
  constructor(wrap, answer) {
    this.transport = wrap({
      async start() {},
      send: async (message, options) => {
        this.sent.push(JSON.parse(JSON.stringify(message)));
        this.sendOptions.push(options);
      },
    });
    this.transport.onmessage = (message, extra) => {
      this.received.push(message);
      const reply = message.id === undefined ? undefined : answer(message, extra);
      if (reply) queueMicrotask(() => this.transport.send({ jsonrpc: "2.0", id: message.id, ...reply }));
    };
    this.transport.start();
  }

  post(id, method, params, extra) {
    this.transport.onmessage({ jsonrpc: "2.0", id, method, params }, extra);
  }

  async request(method, params, extra) {
    this.post(1, method, params, extra);
    await settle();
    return this.sent.pop();
  }

  get methods() {
    return this.received.map((message) => message.method);
  }
}

export function settle() {
  return new Promise((resolve) => setImmediate(resolve));
}
