"""Asks a chat model which tool it would call, through any-llm-sdk."""

import asyncio
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from mcpver.config.tables import SmokeConfig
from mcpver.smoke.endpoint import ModelEndpoint
from mcpver.smoke.offer import ToolOffer
from mcpver.smoke.result import ModelCall, ModelReply, ModelUsage
from mcpver.smoke.server_change import ServerChange
from mcpver.smoke.trials import ModelQuestion
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_count, parse_json
from mcpver.support.phrasing import plural, shorten

if TYPE_CHECKING:
    from any_llm import AnyLLM
    from any_llm.types.completion import ChatCompletion

MAX_CALLS_IN_REPLY = 16
MAX_ARGUMENTS_LENGTH = 16_384

_RETRIES = 3
_PROGRESS_LINES = 5
_LONGEST_NAME = 200
_LONGEST_ERROR = 500
# A key as short as a word also occurs by chance, and masking it would falsify the model's answer.
_SHORTEST_SECRET_IN_REPLY = 12
_SHORTEST_SECRET_IN_ERROR = 4
_UNFINISHED = {"length": "was cut off", "content_filter": "was filtered"}


class ChatModel:
    """A connection to one chat model. Use it as a context manager."""

    def __init__(
        self,
        endpoint: ModelEndpoint,
        change: ServerChange,
        settings: SmokeConfig,
        progress: Callable[[str], None],
    ) -> None:
        self._endpoint, self._change, self._settings, self._progress = endpoint, change, settings, progress
        self._client = _create_client(endpoint)
        # One loop for all rounds, because the client's connections belong to it.
        self._runner = asyncio.Runner()
        self.usage = ModelUsage()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def ask(
        self, questions: Sequence[ModelQuestion], keep: Callable[[ModelQuestion, ModelReply], None]
    ) -> None:
        """Asks the questions concurrently, and passes each reply to `keep` as it arrives."""
        prompts = len({question.prompt for question in questions})
        self._progress(f"Asking {self._endpoint}: {len(questions)} calls on {plural(prompts, 'prompt')}")
        self._runner.run(self._ask_all(questions, keep))

    async def _ask_all(
        self, questions: Sequence[ModelQuestion], keep: Callable[[ModelQuestion, ModelReply], None]
    ) -> None:
        waiting = iter(questions)
        earlier_calls = self.usage.calls
        step = math.ceil(len(questions) / _PROGRESS_LINES)

        async def work() -> None:
            for question in waiting:
                keep(question, await self._ask_one(question))
                done = self.usage.calls - earlier_calls
                if done % step == 0 or done == len(questions):
                    tokens = self.usage.input_tokens + self.usage.output_tokens
                    self._progress(f"  {done} of {len(questions)} answered; {tokens:,} tokens so far")

        # The first error ends the run, and closing the loop cancels the other calls.
        await asyncio.gather(*(work() for _ in range(self._settings.concurrency)))

    def _build_request(self, question: ModelQuestion) -> JsonObject:
        offer = self._change.old if question.side == "old" else self._change.new
        messages = []
        if offer.instructions.strip():
            messages.append({"role": "system", "content": offer.instructions})
        messages.append({"role": "user", "content": question.prompt})
        request = {"model": self._endpoint.name, "messages": messages, "timeout": self._settings.call_timeout}
        if offer.tools:
            request |= _format_tools(self._endpoint.provider, offer)
        # The SDKs cannot send a lone surrogate, which a description that was cut in an emoji ends with.
        return dict(json.loads(json.dumps(request, ensure_ascii=False).encode(errors="replace")))

    async def _ask_one(self, question: ModelQuestion) -> ModelReply:
        request = self._build_request(question)
        try:
            # The SDKs' own limit is on each read, which a reply that trickles in never meets.
            async with asyncio.timeout(self._settings.call_timeout):
                completion: ChatCompletion = await self._client.acompletion(**request)
            choice = completion.choices[0]
        # Besides its own errors, any-llm lets through whatever a malformed reply causes in an SDK.
        except Exception as error:
            raise self._explain_error(error, question) from None
        self.usage.calls += 1
        if usage := completion.usage:
            self.usage.input_tokens += as_count(usage.prompt_tokens)
            self.usage.output_tokens += as_count(usage.completion_tokens)
        if choice.finish_reason in _UNFINISHED:
            raise McpverError(
                f"the reply of {self._endpoint} to {_describe_question(question)} {_UNFINISHED[choice.finish_reason]}, "
                "so it shows no choice; reword the prompt, or use another model"
            )
        return tuple(self._read_calls(completion))[:MAX_CALLS_IN_REPLY]

    def _read_calls(self, completion: "ChatCompletion") -> Iterator[ModelCall]:
        for call in completion.choices[0].message.tool_calls or ():
            if call.type == "function":
                name, text = (
                    self._endpoint.mask_secrets(part, _SHORTEST_SECRET_IN_REPLY)
                    for part in (call.function.name, call.function.arguments)
                )
                yield ModelCall(name[:_LONGEST_NAME], _parse_arguments(text))

    def _explain_error(self, error: Exception, question: ModelQuestion) -> McpverError:
        who, status = str(self._endpoint), as_count(getattr(error, "status_code", None))
        if isinstance(error, TimeoutError):
            seconds = self._settings.call_timeout
            return McpverError(
                f"{who} gave no answer within {seconds:g} s; try again, or raise --call-timeout"
            )
        if status in (401, 403):
            # Its own words are left out: providers quote part of the key.
            return McpverError(f"{who} refused the key (HTTP {status}); check {self._endpoint.key_variable}")
        if status == 429:
            problem = "is over its rate limit or quota (HTTP 429); wait, or lower --concurrency"
        elif status == 404:
            problem = "was not found (HTTP 404); check the model's name, and the URL"
        elif 400 <= status < 500:
            asked = _describe_question(question)
            problem = f"refused {asked} (HTTP {status}); mcpver lint finds tools that providers refuse"
        elif status:
            problem = f"gave no usable answer (HTTP {status}); check the URL, or try again"
        else:
            problem = "gave no usable answer; check the URL, or try again"
        details = self._endpoint.mask_secrets(str(error), _SHORTEST_SECRET_IN_ERROR)
        return McpverError(f"{who} {problem}", shorten(" ".join(details.split()), _LONGEST_ERROR))


def _create_client(endpoint: ModelEndpoint) -> "AnyLLM":
    # A local server needs no key, and the SDKs will not start without one.
    key = endpoint.key or "none"
    options: JsonObject = {"unified_exceptions": True, "max_retries": _RETRIES}
    try:
        from any_llm import AnyLLM

        if endpoint.url and endpoint.provider in ("ollama", "compatible"):
            return AnyLLM.create_openai_compatible(endpoint.provider, endpoint.url, key, **options)
        return AnyLLM.create(endpoint.provider, key, endpoint.url, **options)
    except ImportError:
        raise McpverError("--model needs an extra: pip install 'mcpver[llm]'") from None


def _format_tools(provider: str, offer: ToolOffer) -> JsonObject:
    """any-llm rewrites a schema that it converts, so Gemini and Anthropic get the tools in their own form."""
    schema_key = {"gemini": "parameters_json_schema", "anthropic": "input_schema"}.get(provider, "parameters")
    tools = [
        {"name": name, "description": tool.description, schema_key: tool.schema}
        for name, tool in offer.tools.items()
    ]
    if provider == "gemini":
        return {"tools": [{"function_declarations": tools}]}
    if provider == "anthropic":
        return {"extra_body": {"tools": tools}}
    return {"tools": [{"type": "function", "function": tool} for tool in tools]}


def _parse_arguments(text: str) -> JsonObject | None:
    with suppress(ValueError):
        if len(text) <= MAX_ARGUMENTS_LENGTH and isinstance(arguments := parse_json(text or "{}"), dict):
            return arguments
    return None


def _describe_question(question: ModelQuestion) -> str:
    side = "baseline" if question.side == "old" else "candidate"
    return f'"{shorten(question.prompt, 40)}" with the tools of the {side}'
