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
  const manifest = JSON.parse(manifestLines().join(""));
  for (const kind of manifest.kinds) {
    if (!lists[kind]) return { needs: kind };
    if (lists[kind].error) return { answer: { error: lists[kind].error } };
  }
  const text = `${JSON.stringify(buildPublicManifest(manifest, lists), null, 2)}\n`;
  return { answer: resultReply(params, { contents: [{ uri: params.uri, mimeType: RESOURCE.mimeType, text }] }, true) };
}

// Leaves out whatever would tell a caller of a name that it cannot list.
function buildPublicManifest(manifest /*: Json */, lists /*: Json */) /*: Json */ {
  const canList = (kind /*: string */, name /*: Json */) => {
    const definition = lists[kind].definitions.get(name);
    const entry = findEntry(kind, name);
    return definition && !definition._meta?.[PROTOCOL.added] && (!entry || entry.isOld || entry.isListed);
  };
  const canListAll = (kind /*: string */, names /*: Json[] */) => names.every((name) => canList(kind, name));
  const tools = [...lists.tool.definitions.keys()].filter((name) => canList("tool", name)).sort().map((name) => {
    const tool = member(manifest.tools, name) ?? { ...manifest.unknownTool, name };
    return !tool.replacement || canList("tool", tool.replacement) ? tool : without(tool, ["replacement", "changelog"]);
  });
  const migrations /*: Json */ = {};
  for (const { table, kind, targets, replacements, fields } of manifest.migrations) {
    if (!canListAll(kind, targets)) continue;
    migrations[table] = migrations[table] ?? [];
    migrations[table].push(canListAll("tool", replacements) ? fields : without(fields, ["replacement"]));
  }
  const definitions /*: Json */ = {};
  for (const kind of manifest.kinds) {
    const kept = asList(manifest.definitions).filter((old) => old.kind === kind && canListAll(kind, old.targets));
    if (kept.length > 0) definitions[kind] = Object.fromEntries(kept.map((old) => [old.name, old.definition]));
  }
  return { ...manifest.head, tools, migrations, definitions };
}
