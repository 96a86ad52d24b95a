"""Estimates how many tokens a tool list takes of a model's context."""

from collections.abc import Iterable

from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.findings.finding import Size
from mcpver.protocol.contract import TOOLS, Contract
from mcpver.support.json_value import Json, encode_json

_BYTES_PER_TOKEN = 4
# What a client puts in front of the model. Icons and `_meta` can be large, and are not sent to it.
_SHOWN_TO_MODEL = ("name", "description", "inputSchema")


def estimate_tokens(tools: Iterable[Json]) -> int:
    """Estimate the tokens of these tools together."""
    shown = [tool.get(key) for tool in tools if isinstance(tool, dict) for key in _SHOWN_TO_MODEL]
    return round(len(encode_json(shown, sort=False)) / _BYTES_PER_TOKEN) if shown else 0


def compare_sizes(old: Contract, tools: PairedEntries) -> Size:
    """Estimate the tokens of the old and the new tool list, and of each tool whose size changed."""
    sizes = {}
    for old_tool, new_tool in tools.changed:
        sizes[TOOLS.name_of(old_tool)] = (estimate_tokens([old_tool]), estimate_tokens([new_tool]))
    for tool in tools.removed:
        sizes[TOOLS.name_of(tool)] = (estimate_tokens([tool]), 0)
    for tool in tools.added:
        sizes[TOOLS.name_of(tool)] = (0, estimate_tokens([tool]))
    changed = {name: pair for name, pair in sorted(sizes.items()) if pair[0] != pair[1]}
    old_total = estimate_tokens(old.tools)
    growth = sum(new_size - old_size for old_size, new_size in changed.values())
    return Size(old_total, max(old_total + growth, 0), changed)
