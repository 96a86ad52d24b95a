function handleCompletion(request /*: Json */) /*: Json */ {
  const { params } = request;
  const { ref, argument, context } = params;
  if (ref?.type !== "ref/prompt" || typeof argument?.name !== "string") return {};
  // The argument that is being completed is null, because its text is unfinished and must not be converted.
  const given = { ...asObject(context?.arguments), [argument.name]: null };
  const { needs, call } = routeCall(request, findEntry("prompt", ref.name), given);
  if (!call) return { needs };
  if (call.refusal) return refusePrompt(call);
  const name = member(call.branch.argumentNames, argument.name) ?? argument.name;
  const edited = { ...params, ref: { ...ref, name: call.branch.target }, argument: { ...argument, name } };
  const others = Object.entries(call.args).filter(([, value]) => value !== null);
  if (others.length > 0 || context?.arguments) edited.context = { ...context, arguments: Object.fromEntries(others) };
  return { params: edited };
}
