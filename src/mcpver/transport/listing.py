"""Reads a server's four lists, whole or not at all. Calls no tool."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from mcpver.protocol.client_capabilities import METHOD_NOT_FOUND
from mcpver.protocol.contract import PROMPTS, RESOURCES, SECTIONS, TEMPLATES, TOOLS, Contract, Section
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, as_count, as_object, as_text, encode_json
from mcpver.support.phrasing import show_value
from mcpver.transport.handshake import Greeting
from mcpver.transport.session import ClientSession, describe_error, error_for_reply

MAX_PAGES = 20_000
_MAX_READINGS = 3
# How long after `initialized` a server may still register an entry, and have it captured.
_LATE_ENTRY_SECONDS = 0.4


def read_contract(
    session: ClientSession, greeting: Greeting, *, with_manifest: bool, expected: Contract | None = None
) -> Contract:
    """Reads what this connection gets. Once it has all that is `expected`, it waits for no late entries."""
    warnings: list[str] = []
    lifetimes = [0]
    questions_before = len(session.questions)
    waiting_ends = time.monotonic() + _LATE_ENTRY_SECONDS

    def read_lists(stale: Sequence[Section]) -> dict[Section, tuple[Json, ...]]:
        lists = {}
        # Servers add tools as they finish starting, and say so.
        for _ in range(_MAX_READINGS):
            session.notified.clear()
            for section in stale:
                lists[section] = section.in_order(_read_list(session, greeting, section, warnings, lifetimes))
            stale = _announced_sections(session)
        return lists

    lists = read_lists(SECTIONS)
    late_names: set[tuple[str, str]] = set()
    # In the modern era a list does not depend on the connection, or on its age.
    may_grow = not session.meta and (_may_change(greeting) or len(session.questions) > questions_before)
    if may_grow and (expected is None or expected.names() - _names_in(lists)):
        early_names = _names_in(lists)
        session.idle(waiting_ends - time.monotonic())
        # Over HTTP an announcement may go to a stream that is not open yet.
        lists |= read_lists(_announced_sections(session) if session.channel.shares_one_stream else SECTIONS)
        late_names = _names_in(lists) - early_names
    manifest = _read_manifest(session, lists[RESOURCES]) if with_manifest else ""
    return Contract(
        tools=lists[TOOLS],
        prompts=lists[PROMPTS],
        resources=lists[RESOURCES],
        resource_templates=lists[TEMPLATES],
        instructions=greeting.instructions,
        capabilities=greeting.capabilities,
        server_info=greeting.server_info,
        protocol_version=greeting.protocol_version,
        client_capabilities=session.capabilities,
        late_names=frozenset(late_names),
        manifest=manifest,
        ttl_ms=max(lifetimes),
        warnings=(*session.channel.warnings(), *dict.fromkeys(warnings), *_namesakes(lists)),
    )


def _may_change(greeting: Greeting) -> bool:
    return any(as_object(greeting.capabilities.get(s.capability)).get("listChanged") for s in SECTIONS)


def _announced_sections(session: ClientSession) -> list[Section]:
    return [s for s in SECTIONS if f"notifications/{s.capability}/list_changed" in session.notified]


def _names_in(lists: dict[Section, tuple[Json, ...]]) -> set[tuple[str, str]]:
    return Contract(tools=()).with_lists(lists).names()


def _read_list(
    session: ClientSession, greeting: Greeting, section: Section, warnings: list[str], lifetimes: list[int]
) -> list[Json]:
    declared = greeting.capabilities.get(section.capability) not in (None, False)
    # Tools are asked for regardless: hand-written servers forget to declare them.
    if not declared and section is not TOOLS:
        return []
    reply = session.request(section.method)
    code = as_object(reply.get("error")).get("code")
    has_other_use = any(s.capability in greeting.capabilities for s in SECTIONS)
    if code == METHOD_NOT_FOUND and not declared and has_other_use:
        return []
    if code == METHOD_NOT_FOUND and section is not TOOLS:
        if section is not TEMPLATES:
            warnings.append(f"the server declares {section.capability}, but does not know {section.method}")
        return []

    entries: list[Json] = []
    cursors: set[bytes] = set()
    while True:
        result = reply.get("result")
        if not isinstance(result, dict):
            raise error_for_reply(
                f"{section.method} failed ({describe_error(reply)})",
                "the contract would be incomplete",
                reply,
            )
        page = result.get(section.key, ...)
        # Go writes an empty list as null. For tools that is too much like a failure to be believed.
        if not isinstance(page, list) and (page is not None or section is TOOLS):
            raise McpverError(f'the reply to {section.method} has no "{section.key}" list; fix the server')
        entries += page or []
        if section in (TOOLS, PROMPTS):
            lifetimes.append(as_count(result.get("ttlMs")))
        # An empty string is a real cursor.
        cursor = result.get("nextCursor")
        if cursor is None:
            return entries
        if encode_json(cursor) in cursors:
            raise McpverError(
                f"{section.method} repeats the cursor {show_value(cursor)}, so it never ends; fix the server's pagination"
            )
        cursors.add(encode_json(cursor))
        if len(cursors) >= MAX_PAGES:
            raise McpverError(
                f"{section.method} has more than the limit of {MAX_PAGES:,} pages; fix the server's pagination"
            )
        reply = session.request(section.method, {"cursor": cursor})


def _read_manifest(session: ClientSession, resources: tuple[Json, ...]) -> str:
    uris = [
        uri for uri in map(RESOURCES.name_of, resources) if re.fullmatch("mcp://[^/]+/version-manifest", uri)
    ]
    result = as_object(session.request("resources/read", {"uri": uris[0]}).get("result")) if uris else {}
    contents = result.get("contents")
    return as_text(as_object(contents[0]).get("text")) if isinstance(contents, list) and contents else ""


def _namesakes(lists: dict[Section, tuple[Json, ...]]) -> list[str]:
    return [
        f"the server lists the {section.kind} {show_value(name)} twice, with different definitions"
        for section, entries in lists.items()
        for name, count in Counter(map(section.name_of, entries)).items()
        if name and count > 1
    ]
