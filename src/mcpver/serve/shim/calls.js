function handleCall(request /*: Json */, kind /*: string */) /*: Json */ {
  const { params, connection } = request;
  const { needs, call } = routeCall(request, findEntry(kind, params.name), params.arguments);
  if (!call) return { needs };
  const mismatch = !call.refusal && findHeaderMismatch(request, call); // only with headers
  if (mismatch) return { answer: mismatch }; // only with headers
  if (connection.options.onUse) reportUse(request, call);
  // A model reads a tool's error result and can correct itself. A prompt has no such result.
  if (call.refusal && kind === "prompt") return refusePrompt(call); // only with prompts
  if (call.refusal) return { answer: resultReply(params, { content: [textBlock(call.refusal)], isError: true }) };
  const needsReply = call.notices.length > 0 || call.entry.resultFailure;
  const edit = needsReply && ((reply /*: Json */) => editCallReply(call, reply));
  return { params: forwardedParams(params, call), edit };
}

function refusePrompt(call /*: Json */) /*: Json */ {
  return { answer: errorReply(PROTOCOL.invalidParams, call.refusal) };
}

// Gives `{ call }`, or `{ needs }`, or nothing if the migrations leave the call alone.
function routeCall(request /*: Json */, entry /*: Json */, given /*: Json */) /*: Json */ {
  if (!entry) return {};
  if (entry.variants && !findList(request, entry.kind)) return { needs: entry.kind }; // only with profiles
  entry = chooseVariant(entry, findList(request, entry.kind)?.definitions); // only with profiles
  const call = resolveCall(entry, given);
  call.connection = request.connection; // only with results
  const { followsRename, requiredTargets = followsRename ? undefined : [entry.name] } = call.branch;
  const isTold = !call.branch.refusesAll && (call.notices.length > 0 || call.refusal);
  if (!followsRename && !isTold) return { call };
  const list = findList(request, entry.kind);
  if (!list) return { needs: entry.kind };
  if (list.error || list.definitions.size === 0) return { call };
  call.outputSchema = list.definitions.get(call.branch.target)?.outputSchema; // only with outputSchemas
  // An alias is served only where its target is listed, and only if the server no longer has the old name.
  const isShadowed = entry.isOld && list.definitions.has(entry.name);
  if (!isShadowed && (!requiredTargets || listsAny(list, requiredTargets))) return { call };
  // Either may have changed unannounced, so a remembered list is not enough to turn a call away.
  if (!request.lists[entry.kind]) return { needs: entry.kind };
  // It is still converted, because a server may run a tool that it does not list.
  if (!followsRename) return { call: { ...call, notices: [], refusal: call.refusal && describeUnavailable(call) } };
  // If other parts of a split are served, the server's "unknown tool" would mislead.
  if (!isShadowed && listsAny(list, asList(entry.parts))) return { call: withholdPart(call) }; // only with splits
  return {};
}

function listsAny(list /*: Json */, names /*: string[] */) /*: boolean */ {
  return names.some((name) => list.definitions.has(name));
}

// It is no deprecated use, and names no target.
function withholdPart(call /*: Json */) /*: Json */ {
  return { ...call, branch: {}, oldParameters: [], refusal: describeUnavailable(call) };
}

function describeUnavailable(call /*: Json */) /*: string */ {
  return `This call of ${call.entry.name} is not available here.`;
}

// Decides where a call goes, with which arguments, and what its caller is told.
function resolveCall(entry /*: Json */, given /*: Json */) /*: Json */ {
  const branch = entry.branches[0];
  const call = { entry, branch, args: given, notices: branch.notices, oldParameters: [], refusal: "" };
  convertArguments(call); // only with steps
  if (given != null && !isObject(given)) call.refusal = "The arguments must be an object.";
  call.refusal = call.branch.refusesAll ?? call.refusal;
  return call;
}

function convertArguments(call /*: Json */) /*: void */ {
  const given = asObject(call.args);
  const outcome = convertCall(call.entry, given);
  call.branch = outcome.branch; // only with splits
  call.notices = outcome.branch.notices; // only with splits
  call.refusal = outcome.refusal;
  if (outcome.args !== given) call.args = outcome.args;
  if (call.branch.oldParameters) addOldParameters(call, outcome.used); // only with oldParameters
}

// Adds the notices of the renamed parameters and conversions that the call needs, or refuses the retired ones.
function addOldParameters(call /*: Json */, used /*: number[] */) /*: void */ {
  const retirements /*: string[] */ = [];
  for (const { migration, isOfResult, path, notice, refusal } of call.branch.oldParameters) {
    if (!isOfResult && !used.includes(migration)) continue;
    if (!call.oldParameters.includes(path)) call.oldParameters.push(path);
    if (notice) call.notices = [...call.notices, notice];
    if (refusal) retirements.push(refusal);
  }
  if (retirements.length > 0) call.refusal = retirements.join(" ");
}

function forwardedParams(params /*: Json */, { branch, args } /*: Json */) /*: Json */ {
  return args == null ? { ...params, name: branch.target } : { ...params, name: branch.target, arguments: args };
}

function editCallReply(call /*: Json */, { result } /*: Json */) /*: Json */ {
  if (!isObject(result)) return undefined;
  const isTask = result.resultType === "task" || (result.task?.taskId !== undefined && !("content" in result));
  if (isTask) rememberTask(call, result); // only with results
  if (isTask || (result.resultType ?? "complete") !== "complete") return undefined;
  if (call.entry.kind === "prompt") return { result: describeWithNotices(result, call.notices) }; // only with prompts
  if (call.entry.resultFailure) result = restoreResult(call, result); // only with results
  return { result: appendNotices(result, call) };
}

function textBlock(text /*: string */) /*: Json */ {
  return { type: "text", text };
}
