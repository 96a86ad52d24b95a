const MAX_TASKS = 10000;

// By session and id, the calls that started a task. Its result may be fetched over another transport.
const TASKS = new Map/*:: <string, Json> */();

// Decides where a call goes, with which arguments, and what its caller is told.
function resolveCall(entry /*: Json */, given /*: Json */) /*: Json */ {
  const original = asObject(given);
  const { branch, args, used, refusal } = convertCall(entry.plan, original);
  const { target } = branch ?? entry.plan.branches[0];
  const needed = (parameter /*: Json */) => parameter.isOfResult || used.includes(parameter.migration);
  const oldParameters = asList(branch?.oldParameters).filter(needed);
  const notices = [...asList(branch?.notices), ...oldParameters.map((parameter) => parameter.notice)];
  const isMisshapen = branch && given != null && !isObject(given);
  const retirements = oldParameters.map((parameter) => parameter.refusal).filter(Boolean).join(" ");
  const reason = branch?.refusesAll || (isMisshapen && "The arguments must be an object.") || retirements || refusal;
  return { entry, branch, target, forwarded: args === original ? given : args, oldParameters, notices, refusal: reason };
}

function forwardedParams(params /*: Json */, call /*: Json */) /*: Json */ {
  return { ...params, name: call.target, ...(call.forwarded == null ? {} : { arguments: call.forwarded }) };
}

// Gives `{ call, listed }`, or `{ needs }`, or nothing if the migrations leave the call alone.
function routeCall(request /*: Json */, kind /*: string */, name /*: Json */, given /*: Json */) /*: Json */ {
  const entry = findEntry(kind, name);
  if (!entry) return {};
  const call = resolveCall(entry, given);
  const followsRename = entry.isOld || call.target !== name;
  if (!followsRename && !(call.branch?.hasOpenOutput && call.notices.length > 0)) return { call };
  const list = findList(request, kind);
  // A server that still has an old name is probably in the middle of a rollout, and may drop it unannounced.
  const isShadowed = entry.isOld && list?.definitions.has(name);
  // One that lacks the target may have added it.
  const isWithheld = followsRename && list && !list.error && hasUnlistedTarget(call, list);
  if (!list || ((isShadowed || isWithheld) && !request.lists[kind])) return { needs: kind };
  if (isShadowed) return {};
  if (!isWithheld) return { call, listed: list.definitions.get(call.target) };
  // If other parts of a split are served, the server's "unknown tool" would mislead.
  if (!entry.isOld || !listsAnyTarget(list, entry.plan.branches)) return {};
  return { call: { entry: { kind, name }, oldParameters: [], refusal: `This call of ${name} is not available here.` } };
}

// An alias is served only where its target is listed. The caller of a retired target is told that it has gone.
function hasUnlistedTarget({ entry, branch, target } /*: Json */, list /*: Json */) /*: boolean */ {
  const isRetired = findEntry(entry.kind, target)?.plan.branches.every((each /*: Json */) => each.refusesAll);
  return !isRetired && !listsAnyTarget(list, branch ? [branch] : entry.plan.branches);
}

function listsAnyTarget(list /*: Json */, branches /*: Json[] */) /*: boolean */ {
  return branches.some((branch) => list.definitions.has(branch.target));
}

function handleCall(request /*: Json */, kind /*: string */) /*: Json */ {
  const { params } = request;
  const { needs, call, listed } = routeCall(request, kind, params.name, params.arguments);
  if (!call) return { needs };
  const mismatch = !call.refusal && FEATURES.headers?.(request, call);
  if (mismatch) return { answer: mismatch };
  reportUse(request, call);
  if (call.refusal) return { answer: refusalReply(kind, params, call.refusal) };
  const { branch, notices, entry } = call;
  // A task keeps this, so it holds no arguments.
  const outcome = { entry, branch, notices, outputSchema: listed?.outputSchema };
  const needsReply = notices.length > 0 || branch.resultSteps.length > 0;
  const edit = needsReply && ((reply /*: Json */) => editCallReply(outcome, reply, request.connection));
  return { params: forwardedParams(params, call), edit };
}

// A model reads a tool's error result and can correct itself. A prompt has no such result.
function refusalReply(kind /*: string */, params /*: Json */, text /*: string */) /*: Json */ {
  if (kind === "prompt") return errorReply(PROTOCOL.invalidParams, text);
  return resultReply(params, { content: [{ type: "text", text }], isError: true });
}

function reportUse({ params, extra, connection } /*: Json */, call /*: Json */) /*: void */ {
  if (!connection.options.onUse) return;
  const { kind, name, isOld } = call.entry;
  const oldName = call.branch ? call.branch.oldName : isOld ? name : "";
  const oldParameters = [...new Set(call.oldParameters.map((parameter /*: Json */) => parameter.path))];
  const isRepeat = "requestState" in params || "inputResponses" in params || params._meta?.[PROTOCOL.replayed];
  if (isRepeat || (!oldName && oldParameters.length === 0)) return;
  const client = readClientName(params._meta?.[PROTOCOL.clientInfo]) || readClientName(connection.clientInfo);
  const caller = extra?.authInfo?.clientId ?? "";
  const use = { kind, name, target: call.target, oldName, oldParameters, refused: Boolean(call.refusal), client, caller };
  // Neither an exception nor a rejection in the callback may break the call.
  new Promise((resolve) => resolve(connection.options.onUse(use))).catch(() => {});
}

// The caller chose this text, and it may become the label of a metric.
function readClientName(info /*: Json */) /*: string */ {
  // As a literal, this would be built at start-up, which takes about a millisecond.
  const unprintable = new RegExp("[\\p{C}\\p{Zl}\\p{Zp}]", "gu");
  return typeof info?.name === "string" ? info.name.slice(0, 64).trim().replace(unprintable, "?") : "";
}

function editCallReply(outcome /*: Json */, { result } /*: Json */, connection /*: Json */) /*: Json */ {
  if (!isObject(result)) return undefined;
  const task = result.resultType === "task" && "taskId" in result ? result : result.task;
  if (connection && task?.taskId !== undefined && !("content" in result)) {
    TASKS.set(taskKey(connection, task), outcome);
    if (TASKS.size > MAX_TASKS) TASKS.delete(TASKS.keys().next().value ?? "");
    return undefined;
  }
  if ((result.resultType ?? "complete") !== "complete") return undefined;
  if (outcome.entry.kind === "prompt") return { result: describeWithNotices(result, outcome.notices) };
  return { result: appendNotices(FEATURES.results?.(outcome, result) ?? result, outcome) };
}

function appendNotices(result /*: Json */, { notices, branch, outputSchema } /*: Json */) /*: Json */ {
  const content = result.content ?? [];
  if (notices.length === 0 || !Array.isArray(content) || result._meta?.[PROTOCOL.notices]) return result;
  const text = joinMessages(notices);
  const edited = { ...withMeta(result, PROTOCOL.notices, notices), content: [...content, { type: "text", text }] };
  const structured = branch.hasOpenOutput && hasRoomForNotice(outputSchema) && asSent(result.structuredContent);
  if (isObject(structured) && !(PROTOCOL.structuredNotice in structured)) {
    edited.structuredContent = { ...structured, [PROTOCOL.structuredNotice]: text };
  }
  return edited;
}

// Whether the schema declares properties, and is sure to allow the notice beside them.
function hasRoomForNotice(schema /*: Json */) /*: boolean */ {
  const names = Object.keys(asObject(schema?.properties));
  if (names.length === 0 || names.includes(PROTOCOL.structuredNotice)) return false;
  const others = schema.additionalProperties ?? true;
  const isPlain = Object.keys(schema).every((keyword) => PROTOCOL.plainKeywords.includes(keyword));
  return isPlain && (others === true || sameJson(others, {}));
}

function joinMessages(notices /*: Json[] */) /*: string */ {
  return notices.map((notice) => notice.message).join(" ");
}

function describeWithNotices(definition /*: Json */, notices /*: Json[] */) /*: Json */ {
  if (notices.length === 0 || definition._meta?.[PROTOCOL.notices]) return definition;
  const own = typeof definition.description === "string" ? definition.description : "";
  let description = `${joinMessages(notices)}\n\n${own}`.trimEnd();
  const limit = PROTOCOL.maxDescription;
  if (isLonger(description, limit) && !isLonger(own, limit)) {
    description = `${Array.from(description).slice(0, limit - 1).join("")}\u2026`;
  }
  return { ...withMeta(definition, PROTOCOL.notices, notices), description };
}

// Counts characters, which `length` does not.
function isLonger(text /*: string */, limit /*: number */) /*: boolean */ {
  return text.length > limit && Array.from(text).length > limit;
}

function taskKey(connection /*: Json */, task /*: Json */) /*: string */ {
  return JSON.stringify([connection.transport.sessionId, task?.taskId]);
}

function findTask(connection /*: Json */, params /*: Json */) /*: Json */ {
  return TASKS.get(taskKey(connection, params));
}

function handleTask({ connection, params } /*: Json */, editReply /*: Json */) /*: Json */ {
  const outcome = findTask(connection, params);
  return outcome ? { edit: (reply /*: Json */) => editReply(outcome, reply) } : {};
}

// The status of a task may hold the result of its call.
function editTaskStatus(outcome /*: Json */, { result: status } /*: Json */) /*: Json */ {
  const edited = outcome && editCallReply(outcome, asObject(status), undefined);
  return edited && { result: { ...status, ...edited } };
}

function handleCompletion(request /*: Json */) /*: Json */ {
  const { params } = request;
  const { ref, argument, context } = params;
  if (ref?.type !== "ref/prompt" || typeof argument?.name !== "string") return {};
  // The argument that is being completed is null, because its text is unfinished and must not be converted.
  const given = { ...asObject(context?.arguments), [argument.name]: null };
  const { needs, call } = routeCall(request, "prompt", ref.name, given);
  if (!call) return { needs };
  if (call.refusal) return { answer: refusalReply("prompt", params, call.refusal) };
  const name = member(call.branch.argumentNames, argument.name) ?? argument.name;
  const edited = { ...params, ref: { ...ref, name: call.target }, argument: { ...argument, name } };
  const others = Object.entries(call.forwarded).filter(([, value]) => value !== null);
  if (others.length > 0 || context?.arguments) edited.context = { ...context, arguments: Object.fromEntries(others) };
  return { params: edited };
}
