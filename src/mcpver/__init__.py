"""Let an MCP server change without silently breaking its users."""

from importlib import import_module
from typing import TYPE_CHECKING

from mcpver.support.about import __version__

if TYPE_CHECKING:
    from mcpver.app.contracts import capture, compare
    from mcpver.app.install import install
    from mcpver.findings.finding import Comparison, Finding, Rename, Size, Witness
    from mcpver.protocol.contract import Contract
    from mcpver.support.errors import McpverError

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
    "Contract": "protocol.contract",
    "McpverError": "support.errors",
    **dict.fromkeys(("Comparison", "Finding", "Rename", "Size", "Witness"), "findings.finding"),
    **dict.fromkeys(("capture", "compare"), "app.contracts"),
    "install": "app.install",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # On demand, so that each command imports only what it needs.
        if name not in _HOMES:
            raise AttributeError(f"module 'mcpver' has no attribute {name!r}")
        return getattr(import_module(f"mcpver.{_HOMES[name]}"), name)
