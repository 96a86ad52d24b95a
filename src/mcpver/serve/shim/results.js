// Gives a tool's result in its old form, or an error result.
function restoreResult({ entry, branch, outputSchema } /*: Json */, result /*: Json */) /*: Json */ {
  if (result.isError === true) return result;
  if (branch.resultSteps.length === 0 && (!branch.oldOutput || isOldOutput(outputSchema, branch))) return result;
  try {
    const restore = result.structuredContent == null ? restoreTextResult : restoreStructuredResult;
    return { ...result, ...restore(branch, result) };
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : "it is not plain JSON, or is nested too deep.";
    const kept = Object.entries(result).filter(([key]) => key === "resultType" || key === "_meta");
    const content = [textBlock(entry.resultFailure + cause)];
    return { ...Object.fromEntries(kept), content, isError: true };
  }
}

// The branch remembers the last schema that was the same, so that each list is compared once.
function isOldOutput(schema /*: Json */, branch /*: Json */) /*: boolean */ {
  if (!isObject(schema)) return false;
  if (schema !== branch.sameOutput && !sameJson(branch.oldOutput, without(copyJson(schema), ["title"]))) return false;
  branch.sameOutput = schema;
  return true;
}

function restoreValue(branch /*: Json */, value /*: Json */) /*: Json */ {
  let restored = convertResult(branch, value);
  if (branch.knownFields) restored = keepKnownFields(restored, branch.knownFields, 0); // only with knownFields
  return sameJson(restored, value) ? value : restored;
}

// Leaves out the fields that a closed old schema does not declare. `place` is an index into `places`.
function keepKnownFields(value /*: Json */, places /*: Json[] */, place /*: Json */) /*: Json */ {
  if (place === null) return value;
  const { fields, others, items, isClosed, patterns } = places[place];
  if (Array.isArray(value)) return value.map((item) => keepKnownFields(item, places, items));
  if (!isObject(value)) return value;
  const kept /*: [string, Json][] */ = [];
  for (const [name, field] of Object.entries(value)) {
    const declared = member(fields, name);
    if (declared !== undefined) kept.push([name, keepKnownFields(field, places, declared)]);
    else if (!isClosed || asList(patterns).some((pattern) => mayMatch(pattern, name))) {
      kept.push([name, keepKnownFields(field, places, others)]);
    }
  }
  return Object.fromEntries(kept);
}

function mayMatch(pattern /*: string */, name /*: string */) /*: boolean */ {
  try {
    return new RegExp(pattern, "u").test(name);
  } catch {
    return true;
  }
}

// For a tool that gives its JSON only as text.
function restoreTextResult(branch /*: Json */, result /*: Json */) /*: Json */ {
  const content = [...asList(result.content)];
  const texts = readTextBlocks(content).filter(({ value }) => typeof value === "object" && value !== null);
  if (branch.oldOutput && texts.length !== 1) throw new Refusal("it has no structured content.");
  if (content.length > 0 && texts.length === 0) throw new Refusal("it is not JSON.");
  const edits /*: Json */ = { content };
  for (const { index, value } of texts) {
    const restored = restoreValue(branch, value);
    if (restored !== value) content[index] = withJsonText(content[index], restored);
    if (branch.oldOutput) edits.structuredContent = restored;
  }
  return edits;
}

// Also converts each text that repeats the structured content. Other text stays.
function restoreStructuredResult(branch /*: Json */, result /*: Json */) /*: Json */ {
  const structured = copyJson(result.structuredContent);
  const structuredContent = restoreValue(branch, structured);
  if (structuredContent === structured) return {};
  const content = [...asList(result.content)];
  // A server wraps a value that is no object in an object, and may repeat only the value in the text.
  const inner = unwrap(structured);
  for (const { index, value } of readTextBlocks(content)) {
    const block = content[index];
    const isInner = inner !== structured && (sameJson(value, inner) || block.text === inner);
    if (sameJson(value, structured)) content[index] = withJsonText(block, structuredContent);
    else if (isInner) content[index] = withJsonText(block, unwrap(structuredContent));
    else if (hasLikeFields(value, structured)) content[index] = withJsonText(block, convertResult(branch, value));
  }
  return { content: restoreItemBlocks(result.content, inner, unwrap(structuredContent)) ?? content, structuredContent };
}

// For a server that gives each item of a list a block of its own.
function restoreItemBlocks(content /*: Json */, items /*: Json */, restored /*: Json */) /*: Json */ {
  const texts = readTextBlocks(asList(content));
  const spellings = [texts.map(({ value }) => value), texts.map(({ index }) => content[index].text)];
  if (texts.length === 0 || !spellings.some((values) => sameJson(values, items))) return undefined;
  const blocks = (Array.isArray(restored) ? restored : [restored]).map((item, position) =>
    withJsonText(content[(texts[position] ?? texts[0]).index], item));
  return [...blocks, ...asList(content).filter((block) => !isTextBlock(block))];
}

function isTextBlock(block /*: Json */) /*: boolean */ {
  return block?.type === "text" && typeof block.text === "string";
}

// The value of a text that is not JSON is the text itself.
function readTextBlocks(content /*: Json[] */) /*: Json[] */ {
  return content.flatMap((block, index) => {
    if (!isTextBlock(block)) return [];
    try {
      return [{ index, value: JSON.parse(block.text) }];
    } catch {
      return [{ index, value: block.text }];
    }
  });
}

// The new text is indented if the block's text was.
function withJsonText(block /*: Json */, value /*: Json */) /*: Json */ {
  if (typeof value === "string") return { ...block, text: value };
  // A server may pass on text with a number, such as a 64-bit id, that JavaScript rounded when it read it.
  const numbers = asList(block.text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g));
  if (numbers.some((text) => /^-?\d{16,}$/.test(text) && String(Number(text)) !== text)) {
    throw new Refusal("its text has an integer that JavaScript cannot hold exactly.");
  }
  return { ...block, text: JSON.stringify(value, null, block.text.includes("\n") ? 2 : undefined) };
}

function hasLikeFields(value /*: Json */, structured /*: Json */) /*: boolean */ {
  const names = new Set(Object.keys(asObject(value)));
  const others = Object.keys(asObject(structured));
  const shared = others.filter((name) => names.has(name)).length;
  return shared > 0 && shared === Math.min(names.size, others.length);
}

function unwrap(value /*: Json */) /*: Json */ {
  const members = Object.values(asObject(value));
  return members.length === 1 ? members[0] : value;
}
