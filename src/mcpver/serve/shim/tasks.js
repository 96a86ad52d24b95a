const MAX_TASKS = 10000;

// By session and id, the calls that started a task and whose result is converted. It may go over another transport.
const TASKS = new Map/*:: <string, Json> */();

// Keeps neither the call's arguments nor its connection.
function rememberTask({ entry, branch, notices, outputSchema, connection } /*: Json */, result /*: Json */) /*: void */ {
  const task = result.resultType === "task" && "taskId" in result ? result : result.task;
  if (!connection || !entry.resultFailure || task?.taskId === undefined) return;
  TASKS.set(taskKey(connection, task), { entry, branch, notices, outputSchema });
  if (TASKS.size > MAX_TASKS) TASKS.delete(TASKS.keys().next().value ?? "");
}

function taskKey(connection /*: Json */, task /*: Json */) /*: string */ {
  return JSON.stringify([connection.transport.sessionId, task?.taskId]);
}

function handleTask({ connection, params } /*: Json */, editReply /*: Json */) /*: Json */ {
  const call = TASKS.get(taskKey(connection, params));
  return call ? { edit: (reply /*: Json */) => editReply(call, reply) } : {};
}

// The status of a task may hold the result of its call.
function editTaskStatus(call /*: Json */, { result: status } /*: Json */) /*: Json */ {
  const edited = editCallReply(call, asObject(status));
  return edited && { result: { ...status, ...edited } };
}

function editTaskNotification(connection /*: Json */, message /*: Json */) /*: Json */ {
  const call = TASKS.get(taskKey(connection, message.params));
  const edited = call && editTaskStatus(call, { result: message.params });
  return edited ? { ...message, params: edited.result } : message;
}
