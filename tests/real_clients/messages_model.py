"""A mock of Anthropic's Messages API."""

import json

from real_clients.mock_model import NOT_FOUND, MockModel, reply_with_events, reply_with_json


class MessagesModel(MockModel):
    def answer(self, path, request):
        if "count_tokens" in path:
            return reply_with_json({"input_tokens": 1})
        if "/messages" not in path:
            return NOT_FOUND
        self._note_results(request["messages"])
        tools = request.get("tools", [])
        self.offered |= {tool["name"]: tool.get("description", "") for tool in tools}
        calls = self.take_calls() if tools else []
        return reply_with_events(_list_events(request["model"], calls), are_named=True)

    def _note_results(self, messages):
        for message in messages:
            for block in _list_blocks(message["content"]):
                if block["type"] == "tool_result":
                    texts = [part.get("text", "") for part in _list_blocks(block.get("content", ""))]
                    self.results[block["tool_use_id"]] = "\n".join(texts)


def _list_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _list_events(model, calls):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message_id = f"msg_{calls[0][0]}" if calls else "msg_end"
    message = {"id": message_id, "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    for index, (call_id, call) in enumerate(calls):
        block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        yield from _list_block_events(index, block, delta)
    if not calls:
        yield from _list_block_events(
            0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        )
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def _list_block_events(index, block, delta):
    yield {"type": "content_block_start", "index": index, "content_block": block}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
