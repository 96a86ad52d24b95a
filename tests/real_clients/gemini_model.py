"""A mock of the Gemini API."""

from real_clients.mock_model import NOT_FOUND, MockModel, reply_with_events, reply_with_json

# The subagent that DelegatingGeminiModel hands its script to.
AGENT_NAME = "worker"
_AGENT_END = "complete_task"


class GeminiModel(MockModel):
    def answer(self, path, request):
        if "countTokens" in path:
            return reply_with_json({"totalTokens": 1})
        if "generatecontent" not in path.lower():
            return NOT_FOUND
        self._note_results(request["contents"])
        functions = [
            function for tool in request.get("tools", []) for function in tool.get("functionDeclarations", [])
        ]
        offered = {function["name"]: function.get("description", "") for function in functions}
        parts = self._choose_parts(offered) or [{"text": "Done."}]
        reply = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        }
        return reply_with_events([reply]) if "stream" in path else reply_with_json(reply)

    def _choose_parts(self, offered):
        self.offered |= offered
        calls = self.take_calls() if offered else []
        return [_make_call(call_id, call.name, call.arguments) for call_id, call in calls]

    def _note_results(self, contents):
        for content in contents:
            for part in content["parts"]:
                if result := part.get("functionResponse"):
                    response = result["response"]
                    self.results[result.get("id")] = response.get("output") or response.get("error", "")


class DelegatingGeminiModel(GeminiModel):
    """Starts a subagent, and plays the script as that."""

    def _choose_parts(self, offered):
        if _AGENT_END in offered:
            return super()._choose_parts(offered) or [_make_call("end", _AGENT_END, {"result": "Done."})]
        if len(self.requests) == 1:
            return [_make_call("start", "invoke_agent", {"agent_name": AGENT_NAME, "prompt": "go"})]
        return []


def _make_call(call_id, name, arguments):
    return {"functionCall": {"id": call_id, "name": name, "args": arguments}}
