// Gives the listings that stand beside one of the server's own names.
const findListings = makeLookup("listings");

function handleList(request /*: Json */, kind /*: string */) /*: Json */ {
  const isFirstPage = request.params.cursor == null;
  // An alias on a later page depends on the pages before it, which may have gone over another transport.
  const whole = isFirstPage ? undefined : findList(request, kind);
  if (!isFirstPage && !whole) return { needs: kind }; // only with aliases
  const { lists } = request.connection;
  const edit = ({ result } /*: Json */) => {
    const page = result?.[`${kind}s`];
    if (!Array.isArray(page)) return undefined;
    const definitions = new Map(page.map((definition) => [definition?.name, definition]));
    if (isFirstPage && result.nextCursor == null) rememberList(lists, kind, definitions, request);
    const names = [...(whole?.definitions?.keys() ?? [])];
    const earlier = names.slice(0, Math.max(names.indexOf(page[0]?.name), 0));
    return editedReply(result, { [`${kind}s`]: rewritePage(kind, definitions, new Set(earlier)) });
  };
  return { edit };
}

// An alias stands beside its target, so a caller who cannot list the target does not see the alias.
function rewritePage(kind /*: string */, page /*: Json */, passed /*: Json */) /*: Json[] */ {
  const shown /*: Json[] */ = [];
  for (const [name, definition] of page) {
    // A current name with migrations is shown by its listing, or not at all.
    const entry = findEntry(kind, name);
    if (!entry || entry.isOld) shown.push(definition);
    let listings = asList(findListings(kind, name));
    listings = listings.map((listing) => chooseVariant(listing, page)); // only with profiles
    for (const listing of listings) {
      if (listing.isOld && (page.has(listing.name) || passed.has(listing.name))) continue;
      // A name that was split stands beside the first of its parts.
      if (asList(listing.otherParts).some((part) => passed.has(part))) continue; // only with splits
      let built = definition;
      if (listing.otherParts) built = withSharedHints(built, listing.otherParts, page); // only with splits
      if (listing.isOld) built = buildAlias(listing, built); // only with aliases
      if (listing.notices) built = describeListed(listing, built); // only with liveDescriptions
      shown.push(built);
    }
    passed.add(name); // only with splits
  }
  return shown;
}

// Keeps only the safety hints that every part of a split has. A client assumes the worst for the rest.
function withSharedHints(definition /*: Json */, otherParts /*: string[] */, page /*: Json */) /*: Json */ {
  if (!isObject(definition.annotations)) return definition;
  const isShared = ([key, value] /*: Json */) => otherParts.every((part) => page.get(part)?.annotations?.[key] === value);
  return { ...definition, annotations: Object.fromEntries(Object.entries(definition.annotations).filter(isShared)) };
}

// The safety hints stay the target's, since it is what runs.
function buildAlias({ name, replacedKeys, fields, meta } /*: Json */, target /*: Json */) /*: Json */ {
  const kept = { ...without(target, replacedKeys), name };
  // Generators put the tool's name into titles.
  for (const key of ["inputSchema", "outputSchema", "annotations"]) {
    const title = kept[key]?.title;
    if (typeof title === "string") kept[key] = { ...kept[key], title: title.split(target.name).join(name) };
  }
  return withMeta({ ...kept, ...fields }, meta);
}

// Puts notices before the server's own description. The mark lets the gate see the bare server.
function describeListed({ notices, isOld } /*: Json */, definition /*: Json */) /*: Json */ {
  const described = describeWithNotices(definition, notices);
  if (isOld || described === definition) return described;
  return withMeta(described, { [PROTOCOL.original]: { description: definition.description ?? null } });
}
