"""A mock of OpenAI's Responses API. In `offered`, a tool in a namespace is called NAMESPACE__NAME."""

import json

from real_clients.mock_model import NOT_FOUND, MockModel, reply_with_events


class ResponsesModel(MockModel):
    def answer(self, path, request):
        if "/responses" not in path:
            return NOT_FOUND
        self._note_results(request["input"])
        tools = request.get("tools", [])
        self._note_tools(tools)
        calls = self.take_calls() if tools else []
        response = {"id": f"response_{len(self.requests)}"}
        events = [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in _build_items(calls)),
            {"type": "response.completed", "response": response},
        ]
        return reply_with_events(events, are_named=True)

    def _note_tools(self, tools, prefix=""):
        for tool in tools:
            if tool["type"] == "namespace":
                self._note_tools(tool["tools"], f"{tool['name']}__")
            elif "name" in tool:
                self.offered[prefix + tool["name"]] = tool.get("description", "")

    def _note_results(self, items):
        for item in items:
            if item.get("type") != "function_call_output":
                continue
            output = item["output"]
            if not isinstance(output, str):
                output = "\n".join(part.get("text", "") for part in output)
            self.results[item["call_id"]] = output


def _build_items(calls):
    if not calls:
        return [
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        ]
    items = []
    for call_id, call in calls:
        item = {"type": "function_call", "call_id": call_id, "name": call.name}
        item["arguments"] = json.dumps(call.arguments)
        if call.namespace:
            item["namespace"] = call.namespace
        items.append(item)
    return items
