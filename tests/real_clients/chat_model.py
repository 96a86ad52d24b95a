"""A mock of OpenAI's Chat Completions API."""

import json

from real_clients.mock_model import NOT_FOUND, MockModel, reply_with_events, reply_with_json

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


class ChatModel(MockModel):
    # How many calls one reply makes. None makes them all at once.
    calls_per_reply = None

    def answer(self, path, request):
        if "/chat/completions" not in path:
            return NOT_FOUND
        self._note_results(request["messages"])
        functions = [tool["function"] for tool in request.get("tools", []) if "function" in tool]
        self.offered |= {function["name"]: function.get("description", "") for function in functions}
        calls = self.take_calls(self.calls_per_reply) if functions else []
        message, reason = _build_message(calls), "tool_calls" if calls else "stop"
        header = {"id": f"chat_{len(self.requests)}", "created": 1, "model": request["model"]}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            return reply_with_json(
                header | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}
            )
        header["object"] = "chat.completion.chunk"
        content = header | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}
        end = header | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": _USAGE}
        return reply_with_events([content, end, "[DONE]"])

    def _note_results(self, messages):
        for message in messages:
            if message["role"] != "tool":
                continue
            content = message["content"]
            if not isinstance(content, str):
                content = "\n".join(part.get("text", "") for part in content)
            self.results[message["tool_call_id"]] = content


def _build_message(calls):
    if not calls:
        return {"role": "assistant", "content": "Done."}
    tool_calls = []
    for index, (call_id, call) in enumerate(calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        tool_calls.append({"index": index, "id": call_id, "type": "function", "function": function})
    return {"role": "assistant", "content": None, "tool_calls": tool_calls}
