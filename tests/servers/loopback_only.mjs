// Preloaded into a third-party server. It sends the requests for one origin to a mock, and refuses every other connection.
// MOCK_URL is the mock, MOCKED_ORIGIN what it stands for, and REFUSED_LOG a file for what was refused.
import { appendFileSync } from "node:fs";
import net from "node:net";

const mock = new URL(process.env.MOCK_URL);

const fetchAnywhere = globalThis.fetch;
globalThis.fetch = (address, options) => {
  const url = new URL(address);
  const isMocked = url.origin === process.env.MOCKED_ORIGIN;
  return fetchAnywhere(isMocked ? new URL(url.pathname + url.search, mock) : url, options);
};

const connectAnywhere = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  // Node passes its own callers' arguments as one list.
  const [options] = given.flat();
  if (options?.host !== mock.hostname || String(options?.port) !== mock.port) {
    appendFileSync(process.env.REFUSED_LOG, `${options?.host}:${options?.port}\n`);
    throw new Error("this test allows no connection except to its mock");
  }
  return connectAnywhere.apply(this, given);
};
