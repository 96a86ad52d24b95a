// The SDK compares `Mcp-Param-*` headers with the body only for a tool and arguments that it knows. A gateway
// may have trusted them, so the shim compares them for an old call. A header may follow the old or the new schema.
function findHeaderMismatch({ params, extra } /*: Json */, { branch, args } /*: Json */) /*: Json */ {
  const headers = extra?.request?.headers ?? extra?.requestInfo?.headers;
  if (!headers || !params._meta?.[PROTOCOL.revision]) return undefined;
  for (const { header, oldPaths, newPaths, isRequired, mismatch } of asList(branch.headers)) {
    const text = typeof headers.get === "function" ? headers.get(header) : headers[header];
    const given = asList(oldPaths).map((path) => valueAt(params.arguments, path));
    const values = [...given, ...asList(newPaths).map((path) => valueAt(args, path))];
    const isAllowed = text == null ? !isRequired || !fitsHeader(given[0]) : values.some((value) => repeats(text, value));
    if (!isAllowed) return mismatch;
  }
  return undefined;
}

function fitsHeader(value /*: Json */) /*: boolean */ {
  return ["string", "number", "boolean"].includes(typeof value);
}

function repeats(text /*: string */, value /*: Json */) /*: boolean */ {
  if (!fitsHeader(value)) return false;
  const encoded = /^=\?base64\?(.*)\?=$/.exec(text);
  if (!encoded) return (typeof value === "number" ? text.replace(/\.0+$/, "") : text) === String(value);
  const { btoa, TextEncoder } = globalThis /*:: as Json */;
  const bytes = Array.from(new TextEncoder().encode(String(value)), (byte /*: Json */) => String.fromCharCode(byte));
  return encoded[1] === btoa(bytes.join(""));
}
