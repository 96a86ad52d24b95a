"""Let an MCP server change without silently breaking its users."""

from importlib import import_module
from typing import TYPE_CHECKING

from mcpver.model.about import __version__

if TYPE_CHECKING:
    from mcpver.model.contract import Contract
    from mcpver.model.errors import McpverError
    from mcpver.model.finding import Comparison, Finding, Rename, Size, Witness
    from mcpver.workflows.contracts import capture, compare
    from mcpver.workflows.install import install

__all__ = [
    "Comparison",
    "Contract",
    "Finding",
    "McpverError",
    "Rename",
    "Size",
    "Witness",
    "__version__",
    "capture",
    "compare",
    "install",
]

_HOMES = {
    "Contract": "model.contract",
    "McpverError": "model.errors",
    **dict.fromkeys(("Comparison", "Finding", "Rename", "Size", "Witness"), "model.finding"),
    **dict.fromkeys(("capture", "compare"), "workflows.contracts"),
    "install": "workflows.install",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # On demand, so that each command imports only what it needs.
        if name not in _HOMES:
            raise AttributeError(f"module 'mcpver' has no attribute {name!r}")
        return getattr(import_module(f"mcpver.{_HOMES[name]}"), name)
