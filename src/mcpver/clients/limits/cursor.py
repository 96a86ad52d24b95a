"""Cursor's limit, which counts the server's name and the tool's name together."""

from mcpver.clients.limits.checks import LimitProfile, check_prefixed_length

LIMITS = LimitProfile(lambda tool, server: check_prefixed_length(server, tool, 59))
