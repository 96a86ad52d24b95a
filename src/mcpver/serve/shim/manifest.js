// Announces resources, so that the manifest can be read.
function handleHandshake({ params, connection } /*: Json */) /*: Json */ {
  connection.clientInfo = params.clientInfo;
  const edit = ({ result } /*: Json */) => {
    const own = result?.capabilities;
    if (!isObject(own) || own.resources != null) return undefined;
    const experimental = { ...own.experimental, [PROTOCOL.added]: { resources: {} } };
    return editedReply(result, { capabilities: { ...own, resources: {}, experimental } });
  };
  return { edit };
}

// Adds the manifest to the first page of resources, even if the server has no resources.
function handleResourceList({ params } /*: Json */, key /*: string */) /*: Json */ {
  const ours = key === "resources" && params.cursor == null ? [RESOURCE] : [];
  const edit = ({ result, error } /*: Json */) => {
    if (error?.code === PROTOCOL.methodNotFound) return resultReply(params, { [key]: ours }, true);
    const page = asList(result?.[key]);
    if (!result || ours.length === 0 || page.some((resource) => resource?.uri === RESOURCE.uri)) return undefined;
    return editedReply(result, { [key]: [...page, ...ours] });
  };
  return { edit };
}

function handleResourceRead({ params, lists } /*: Json */) /*: Json */ {
  if (params.uri !== RESOURCE.uri) return {};
  const parse = (table /*: string */) => readRows(table).map((row) => JSON.parse(row[3]));
  const manifest = { ...parse("manifest")[0], tools: parse("version"), parts: parse("part") };
  for (const kind of manifest.kinds) {
    if (!lists[kind]) return { needs: kind };
    if (lists[kind].error) return { answer: { error: lists[kind].error } };
  }
  const text = `${JSON.stringify(buildPublicManifest(manifest, lists), null, 2)}\n`;
  return { answer: resultReply(params, { contents: [{ uri: params.uri, mimeType: RESOURCE.mimeType, text }] }, true) };
}

// Leaves out whatever would tell a caller of a name that it cannot list.
function buildPublicManifest(manifest /*: Json */, lists /*: Json */) /*: Json */ {
  const canList = (kind /*: string */, name /*: string */) => {
    const definition = lists[kind].definitions.get(name);
    return definition && !definition._meta?.[PROTOCOL.added] && !findEntry(kind, name)?.isHidden;
  };
  const { head, tools, unknownTool, parts } = manifest;
  const known = new Map/*:: <string, Json> */(tools.map((tool /*: Json */) => [tool.name, tool]));
  for (const name of [...lists.tool.definitions.keys()].filter((each) => canList("tool", each)).sort()) {
    let tool = known.get(name) ?? { ...unknownTool, name };
    if (tool.replacement && !canList("tool", tool.replacement)) tool = without(tool, ["replacement", "changelog"]); // only with replacements
    head.tools.push(tool);
  }
  for (const part of parts) {
    if (!part.targets.every((name /*: string */) => canList(part.kind, name))) continue;
    if (asList(part.replacements).some((name) => !canList("tool", name))) delete part.migration.replacement; // only with replacements
    if (part.migration) head.migrations[part.table] = [...asList(head.migrations[part.table]), part.migration];
    if (part.definitions) head.definitions[part.kind] = { ...head.definitions[part.kind], ...part.definitions }; // only with definitions
  }
  return head;
}
