function handleList(request /*: Json */, kind /*: string */) /*: Json */ {
  if (indexEntries().get(kind).size === 0) return {};
  PARSED.listings ??= JSON.parse(listingLines().join(""));
  const listings = asList(PARSED.listings).filter((listing) => listing.kind === kind);
  const isFirstPage = request.params.cursor == null;
  // An alias on a later page depends on the pages before it, which may have gone over another transport.
  const dependsOnOtherPages = !isFirstPage && listings.some((listing) => listing.isOld);
  const whole = dependsOnOtherPages ? findList(request, kind) : { definitions: new Map() };
  if (!whole) return { needs: kind };
  const { lists } = request.connection;
  const edit = ({ result } /*: Json */) => {
    const page = result?.[`${kind}s`];
    if (!Array.isArray(page)) return undefined;
    const definitions = new Map(page.map((definition) => [definition?.name, definition]));
    if (isFirstPage && result.nextCursor == null) rememberList(lists, kind, definitions, request);
    const names = [...whole.definitions.keys()];
    const earlier = names.slice(0, Math.max(names.indexOf(page[0]?.name), 0));
    return editedReply(result, { [`${kind}s`]: rewritePage(kind, listings, definitions, new Set(earlier)) });
  };
  return { edit };
}

// An alias stands beside its target, so a caller who cannot list the target does not see the alias.
// A name that was split stands beside the first of its parts.
function rewritePage(kind /*: string */, listings /*: Json[] */, page /*: Json */, passed /*: Json */) /*: Json[] */ {
  const isShadowed = ({ name, isOld } /*: Json */) => isOld && (page.has(name) || passed.has(name));
  const listedBeside = new Map();
  for (const listing of listings.filter((each) => !isShadowed(each))) {
    for (const target of listing.targets) listedBeside.set(target, [...asList(listedBeside.get(target)), listing]);
  }
  const shown /*: Json[] */ = [];
  for (const [name, definition] of page) {
    const own = findEntry(kind, name);
    if (!own || own.isOld) shown.push(definition);
    for (const listing of asList(listedBeside.get(name))) {
      const others = asList(listing.targets).filter((target) => target !== name);
      if (others.some((other) => passed.has(other))) continue;
      shown.push(buildDefinition(listing, withSharedHints(definition, others.map((other) => page.get(other)))));
    }
    passed.add(name);
  }
  return shown;
}

// Keeps only the safety hints that every part of a split has. A client assumes the worst for the rest.
function withSharedHints(definition /*: Json */, otherParts /*: Json[] */) /*: Json */ {
  if (otherParts.length === 0 || !isObject(definition.annotations)) return definition;
  const isShared = ([key, value] /*: Json */) => otherParts.every((part) => part?.annotations?.[key] === value);
  return { ...definition, annotations: Object.fromEntries(Object.entries(definition.annotations).filter(isShared)) };
}

// The safety hints stay the target's, since it is what runs. The marks let the gate see the bare server.
function buildDefinition(listing /*: Json */, target /*: Json */) /*: Json */ {
  const { name } = listing;
  if (name === target.name) {
    const described = describeWithNotices(target, listing.notices);
    if (described === target) return target;
    return withMeta(described, PROTOCOL.original, { description: target.description ?? null });
  }
  const kept = { ...without(target, listing.replacedKeys), name };
  // Generators put the tool's name into titles.
  for (const key of ["inputSchema", "outputSchema", "annotations"]) {
    const title = kept[key]?.title;
    if (typeof title === "string") kept[key] = { ...kept[key], title: title.split(target.name).join(name) };
  }
  return withMeta(describeWithNotices({ ...kept, ...listing.fields }, listing.notices), PROTOCOL.added, true);
}
