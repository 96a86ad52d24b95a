"""Attaches the runtime to a Python server, with the hooks for the SDK version that the server uses."""

from importlib.metadata import version
from typing import Any

from mcpver.serve.runtime.runtime import Runtime
from mcpver.support.errors import McpverError
from mcpver.support.version import Version

# Set on a server that already has the middleware.
_MARK = "_has_mcpver"
_OLDEST_MCP = "1.9.3"


def find_low_level_server(server: object) -> Any:
    """Returns the SDK's low-level server, which every high-level one wraps.

    Raises McpverError if the middleware cannot be attached to it.
    """
    # The high-level servers have no public way to reach it.
    low_level = getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", None) or server
    if not hasattr(low_level, "create_initialization_options"):
        raise McpverError(
            f"mcpver.install takes a server of mcp 1, mcp 2 or FastMCP, not a {type(server).__name__}; "
            "for any other, use mcpver proxy"
        )
    if getattr(low_level, _MARK, False):
        raise McpverError("mcpver.install was already called on this server; call it once")
    if not _has_middleware(low_level):
        _check_mcp1_version()
    return low_level


def _has_middleware(low_level: Any) -> bool:
    """Whether the server is of `mcp` 2, the first version to have middleware."""
    return isinstance(getattr(low_level, "middleware", None), list)


def _check_mcp1_version() -> None:
    """An older SDK dispatches requests in a way that would bypass the middleware."""
    installed = version("mcp")
    if Version.parse(installed).precedes(Version.parse(_OLDEST_MCP)):
        raise McpverError(
            f"mcpver.install needs mcp {_OLDEST_MCP} or later, and this server has {installed}; "
            "upgrade mcp, or use mcpver proxy"
        )


def attach_runtime(low_level: Any, runtime: Runtime) -> None:
    """Makes a low-level server pass its requests through the runtime."""
    setattr(low_level, _MARK, True)
    # Each of these imports works only with its own major version of the SDK.
    if _has_middleware(low_level):
        from mcpver.serve.middleware.mcp2 import add_hooks
    else:
        from mcpver.serve.middleware.mcp1 import add_hooks
    add_hooks(low_level, runtime)
