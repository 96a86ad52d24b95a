"""Loopback stand-ins for the providers of chat models, each in its own wire format."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass

import tomlkit
from helpers.running import cli, http_mock, write

from mcpver.config.tables import SmokeConfig
from mcpver.migrations.declarations import Migrations
from mcpver.smoke.offer import OfferedTool, ToolOffer
from mcpver.smoke.result import ModelCall, PromptsFile, SmokeCase
from mcpver.smoke.server_change import ServerChange
from mcpver.smoke.trials import TrialRunner

KEY = "sk-test-4f9c1b7e2a8d4c6f"
# Each provider, the variable of its key, and where it is asked, below the URL that it is given.
PROVIDERS = {
    "openai": ("OPENAI_API_KEY", "/chat/completions"),
    "anthropic": ("ANTHROPIC_API_KEY", "/v1/messages"),
    "gemini": ("GEMINI_API_KEY", "/v1/models/m:generateContent"),
    "ollama": ("OLLAMA_API_KEY", "/v1/chat/completions"),
    "compatible": ("OPENAI_COMPATIBLE_API_KEY", "/chat/completions"),
}
NO_KEYS = {variable: "" for variable, _ in PROVIDERS.values()} | {"GOOGLE_API_KEY": ""}
TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass
class Asked:
    """A request, whatever its format. `tools` has each name's (description, schema)."""

    prompt: str
    system: str
    tools: dict


def asked_in(exchange):
    body = exchange.message
    if "contents" in body:
        declared = [tool for group in body.get("tools", ()) for tool in group["functionDeclarations"]]
        return Asked(
            body["contents"][0]["parts"][0]["text"],
            body["systemInstruction"]["parts"][0]["text"] if "systemInstruction" in body else "",
            # Its API takes either spelling of a field.
            {
                t["name"]: (t["description"], t.get("parametersJsonSchema") or t["parameters_json_schema"])
                for t in declared
            },
        )
    *system, user = (message["content"] for message in body["messages"])
    if exchange.path.endswith("/messages"):
        tools = {t["name"]: (t["description"], t["input_schema"]) for t in body.get("tools", ())}
        return Asked(user, body.get("system", ""), tools)
    functions = [tool["function"] for tool in body.get("tools", ())]
    return Asked(user, "".join(system), {f["name"]: (f["description"], f["parameters"]) for f in functions})


def completion(path, calls, finish=None, tokens=(TOKENS_IN, TOKENS_OUT)):
    """`calls` are (name, arguments). For OpenAI's format, arguments that are text are sent as they are."""
    if path.endswith(":generateContent"):
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
        return {
            "candidates": [
                {"content": {"role": "model", "parts": parts or [{"text": "Hello."}]}, "finishReason": "STOP"}
            ],
            "usageMetadata": {
                "promptTokenCount": tokens[0],
                "candidatesTokenCount": tokens[1],
                "totalTokenCount": sum(tokens),
            },
        }
    if path.endswith("/messages"):
        blocks = [
            {"type": "tool_use", "id": "t", "name": name, "input": arguments} for name, arguments in calls
        ]
        return {
            "id": "r",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": blocks or [{"type": "text", "text": "Hello."}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": tokens[0], "output_tokens": tokens[1]},
        }
    functions = [{"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)} for name, a in calls]
    said = (
        {"tool_calls": [{"id": "t", "type": "function", "function": f} for f in functions]}
        if calls
        else {"content": "Hello."}
    )
    choice = {
        "index": 0,
        "message": {"role": "assistant", **said},
        "finish_reason": finish or ("tool_calls" if calls else "stop"),
    }
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
        "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)},
    }


@contextmanager
def provider(model):
    """Serves `model`, a function from what is asked to calls. Gives (url, the exchanges so far)."""
    with http_mock(lambda one: one.send(200, completion(one.path, model(asked_in(one))))) as served:
        yield served


def literal_reader(asked):
    """Picks the description that shares most words with the prompt, and passes the prompt's number on.

    It reads only what was sent, so a verdict through it shows that the right side's text arrived.
    """

    def words(text):
        return set(re.findall(r"[a-z]{4,}", text.lower()))

    shared = {name: len(words(text) & words(asked.prompt)) for name, (text, _) in asked.tools.items()}
    if not any(shared.values()):
        return []
    name, number = max(shared, key=shared.get), re.search(r"\d+", asked.prompt)
    parameters = asked.tools[name][1].get("properties", {}) if number else {}
    scale = {
        key: 100 if "cents" in schema.get("description", "") else 1 for key, schema in parameters.items()
    }
    return [(name, {key: int(number[0]) * scale[key] for key in parameters})]


def simulated_run(rates, dice):
    """Each prompt has its chance of a right answer, (before, after). Gives the statuses, and the calls made."""
    old, new = (
        ToolOffer({"right": OfferedTool(text, {}), "wrong": OfferedTool("", {})})
        for text in ("Before.", "After.")
    )
    change = ServerChange(old, new, Migrations())
    cases = tuple(SmokeCase(prompt=str(index), tool="right") for index in range(len(rates)))
    asked = []

    def ask(questions, keep):
        asked.extend(questions)
        for question in questions:
            is_right = dice.random() < rates[int(question.prompt)][question.side == "new"]
            keep(question, (ModelCall("right" if is_right else "wrong", {}),))

    outcomes = TrialRunner(change, change.expectations(PromptsFile("", cases)), SmokeConfig().trials).run(
        ask, SmokeConfig().budget
    )
    return [outcome.status for outcome in outcomes], len(asked)


def write_cases(path, *cases):
    path.write_text(tomlkit.dumps({"case": list(cases)}), encoding="utf-8")


class Bench:
    """Two contracts and a prompts file in a folder, with a cache of their own."""

    def __init__(self, folder, old, new, *cases):
        self.folder, self.cache = folder, folder / "cache"
        write(folder / "old.json", old)
        write(folder / "new.json", new)
        write_cases(folder / "smoke.toml", *cases)

    def run(self, *words, **env):
        env = {**NO_KEYS, "MCPVER_CACHE_DIR": str(self.cache), **env}
        return cli("smoke", "--from", "old.json", "--to", "new.json", *words, cwd=self.folder, env=env)

    def ask(self, url, *words, name="compatible", **env):
        return self.run("--model", f"{name}:m", "--base-url", url, *words, **env)
