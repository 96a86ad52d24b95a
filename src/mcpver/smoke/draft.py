"""Drafts a prompts file from a server's tools."""

import re
from collections import Counter

from mcpver.schema.reading.parameters import Parameters
from mcpver.smoke.offer import ToolOffer
from mcpver.smoke.prompts_file import FORMAT, MAX_CASES
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names
from mcpver.support.toml_text import toml_key, toml_string

_INTRODUCTION = f"""\
# Prompts for `mcpver smoke`. This is a draft: each prompt only repeats the start of a description.
# That catches a swap, but also harmless rewording, and the report says so until you have rewritten it.
# Write what a user would say, with the values that the call needs. Give tools that are alike several.
format = {FORMAT}
"""
_NO_TOOL = """\
# Only --model can test a prompt that needs no tool.
[[case]]
prompt = "Thanks, that is all for today."
tool = false
"""
_LONGEST_PROMPT = 300


def draft_prompts(offer: ToolOffer) -> str:
    if not 0 < len(offer.tools) < MAX_CASES:
        raise McpverError(
            f"the server has {len(offer.tools)} tools, and a draft is for 1 to {MAX_CASES - 1}; write the file yourself"
        )
    texts = {name: " ".join(tool.description.split())[:_LONGEST_PROMPT] for name, tool in offer.tools.items()}
    starts = {name: re.split(r"(?<=\w\w[.!?]) ", text, maxsplit=1)[0] for name, text in texts.items()}
    shared = Counter(starts.values())
    prompts = {name: (start if shared[start] == 1 else texts[name]).strip() for name, start in starts.items()}
    shared = Counter(prompts.values())
    cases = []
    for name, prompt in prompts.items():
        lines = [
            "[[case]]",
            f"prompt = {toml_string(_encodable(prompt))}",
            f"tool = {toml_string(_encodable(name))}",
        ]
        if not prompt or shared[prompt] > 1:
            lines = [
                "# No description sets this tool apart. Write its prompt.",
                *(f"# {line}" for line in lines),
            ]
        if required := Parameters(offer.tools[name].schema).required:
            blanks = [f"{toml_key(_encodable(key))} = ..." for key in required]
            lines.append(f"# arguments = {{ {join_names(blanks, 20)} }}")
        cases.append("\n".join(lines) + "\n")
    return "\n".join([_INTRODUCTION, *cases, _NO_TOOL])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
