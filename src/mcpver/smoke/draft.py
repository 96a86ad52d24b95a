"""Drafts a prompts file from a server's tools."""

import re
from collections import Counter

from mcpver.schema.reading.parameters import Parameters
from mcpver.smoke.offer import OfferedTool, ToolOffer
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
    """Returns the text of a prompts file with one case for each tool."""
    if not 0 < len(offer.tools) < MAX_CASES:
        raise McpverError(
            f"the server has {len(offer.tools)} tools, and a draft is for 1 to {MAX_CASES - 1}; write the file yourself"
        )
    prompts = _choose_prompts(offer)
    uses = Counter(prompts.values())
    cases = [
        _format_case(name, offer.tools[name], prompt, is_usable=bool(prompt) and uses[prompt] == 1)
        for name, prompt in prompts.items()
    ]
    return "\n".join([_INTRODUCTION, *cases, _NO_TOOL])


def _choose_prompts(offer: ToolOffer) -> dict[str, str]:
    """Takes the first sentence of each description, or more if another tool's starts with the same one."""
    texts = {name: " ".join(tool.description.split())[:_LONGEST_PROMPT] for name, tool in offer.tools.items()}
    starts = {name: re.split(r"(?<=\w\w[.!?]) ", text, maxsplit=1)[0] for name, text in texts.items()}
    uses = Counter(starts.values())
    return {name: (start if uses[start] == 1 else texts[name]).strip() for name, start in starts.items()}


def _format_case(name: str, tool: OfferedTool, prompt: str, *, is_usable: bool) -> str:
    lines = [
        "[[case]]",
        f"prompt = {toml_string(_replace_surrogates(prompt))}",
        f"tool = {toml_string(_replace_surrogates(name))}",
    ]
    if not is_usable:
        lines = ["# No description sets this tool apart. Write its prompt.", *(f"# {line}" for line in lines)]
    if required := Parameters(tool.schema).required:
        blanks = [f"{toml_key(_replace_surrogates(key))} = ..." for key in required]
        lines.append(f"# arguments = {{ {join_names(blanks, 20)} }}")
    return "\n".join(lines) + "\n"


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()
