"""A surface: the names under which one customer sees the server's tools."""

from msgspec import Struct


class Surface(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One customer's names for the same tools. The keys are the server's names."""

    tools: dict[str, str] = {}
    params: dict[str, dict[str, str]] = {}
