"""Reads a server's four lists, whole or not at all. It calls no tool."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from mcpver.protocol.contract import PROMPTS, RESOURCES, SECTIONS, TEMPLATES, TOOLS, Contract, Section
from mcpver.protocol.paging import Pager
from mcpver.protocol.replies import METHOD_NOT_FOUND, error_code_of
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_count, as_object, as_text
from mcpver.support.phrasing import show_value
from mcpver.transport.handshake import Greeting
from mcpver.transport.session import ClientSession, describe_error, error_for_reply

_MAX_PAGES = 20_000
_MAX_READINGS = 3
# How long after `initialized` a server may still register an entry, and have it captured.
_LATE_ENTRY_SECONDS = 0.4
_MANIFEST_URI = "mcp://[^/]+/version-manifest"


class ContractReader:
    """Reads the contract that the server shows on one open conversation."""

    def __init__(self, session: ClientSession, greeting: Greeting) -> None:
        self._session = session
        self._greeting = greeting
        self._lists: dict[Section, tuple[Json, ...]] = {}
        self._warnings: list[str] = []
        self._ttl_ms = 0

    def read(self, *, with_manifest: bool, expected: Contract | None = None) -> Contract:
        """Reads the contract. If every `expected` name is there, it does not wait for late entries."""
        session, greeting = self._session, self._greeting
        earlier_request_count = len(session.server_requests)
        waiting_ends = time.monotonic() + _LATE_ENTRY_SECONDS
        self._read_until_stable(SECTIONS)
        late_names: set[tuple[str, str]] = set()
        may_grow = self._announces_changes() or len(session.server_requests) > earlier_request_count
        # A modern server's lists do not depend on the connection, or on its age.
        if may_grow and not session.is_modern and self._may_lack_entries(expected):
            late_names = self._read_late_entries(waiting_ends)
        manifest = self._read_manifest() if with_manifest else ""
        return Contract(
            tools=self._lists[TOOLS],
            prompts=self._lists[PROMPTS],
            resources=self._lists[RESOURCES],
            resource_templates=self._lists[TEMPLATES],
            instructions=greeting.instructions,
            capabilities=greeting.capabilities,
            server_info=greeting.server_info,
            protocol_version=greeting.protocol_version,
            client_capabilities=session.capabilities,
            late_names=frozenset(late_names),
            manifest=manifest,
            ttl_ms=self._ttl_ms,
            warnings=(
                *session.channel.warnings(),
                *dict.fromkeys(self._warnings),
                *self._describe_duplicates(),
            ),
        )

    def _read_until_stable(self, sections: Sequence[Section]) -> None:
        """Reads lists, and again those that change meanwhile: servers add tools as they finish starting."""
        for _ in range(_MAX_READINGS):
            self._session.list_changes.clear()
            for section in sections:
                self._lists[section] = section.in_order(self._read_list(section))
            sections = self._find_changed_sections()

    def _read_late_entries(self, waiting_ends: float) -> set[tuple[str, str]]:
        """Waits for the server to add entries, and gives their names."""
        early_names = self._list_names()
        self._session.idle(waiting_ends - time.monotonic())
        if self._session.channel.shares_one_stream:
            self._read_until_stable(self._find_changed_sections())
        else:
            # Over HTTP an announcement may go to a stream that is not open yet.
            self._read_until_stable(SECTIONS)
        return self._list_names() - early_names

    def _announces_changes(self) -> bool:
        capabilities = self._greeting.capabilities
        return any(as_object(capabilities.get(section.capability)).get("listChanged") for section in SECTIONS)

    def _may_lack_entries(self, expected: Contract | None) -> bool:
        return expected is None or not expected.names() <= self._list_names()

    def _find_changed_sections(self) -> list[Section]:
        changes = self._session.list_changes
        return [
            section for section in SECTIONS if f"notifications/{section.capability}/list_changed" in changes
        ]

    def _list_names(self) -> set[tuple[str, str]]:
        return Contract(tools=()).with_lists(self._lists).names()

    def _read_list(self, section: Section) -> list[Json]:
        capabilities = self._greeting.capabilities
        is_declared = capabilities.get(section.capability) not in (None, False)
        # Tools are asked for regardless: hand-written servers forget to declare them.
        if not is_declared and section is not TOOLS:
            return []
        reply = self._session.request(section.method)
        if error_code_of(reply) == METHOD_NOT_FOUND:
            declares_any_list = any(other.capability in capabilities for other in SECTIONS)
            if section is TEMPLATES or (not is_declared and declares_any_list):
                return []
            if section is not TOOLS:
                self._warnings.append(
                    f"the server declares {section.capability}, but does not know {section.method}"
                )
                return []
        return self._read_pages(section, reply)

    def _read_pages(self, section: Section, reply: JsonObject) -> list[Json]:
        """Gives the entries of `reply`, and of the pages that follow it."""
        entries: list[Json] = []
        pager = Pager(section.method, _MAX_PAGES)
        while True:
            entries += _extract_entries(section, reply)
            if section in (TOOLS, PROMPTS):
                self._ttl_ms = max(self._ttl_ms, as_count(reply["result"].get("ttlMs")))
            next_page = pager.find_next_page(reply["result"])
            if next_page is None:
                return entries
            reply = self._session.request(section.method, next_page)

    def _read_manifest(self) -> str:
        uris = [
            uri for uri in map(RESOURCES.name_of, self._lists[RESOURCES]) if re.fullmatch(_MANIFEST_URI, uri)
        ]
        if not uris:
            return ""
        reply = self._session.request("resources/read", {"uri": uris[0]})
        contents = as_object(reply.get("result")).get("contents")
        if not isinstance(contents, list) or not contents:
            return ""
        return as_text(as_object(contents[0]).get("text"))

    def _describe_duplicates(self) -> list[str]:
        warnings = []
        for section, entries in self._lists.items():
            for name, count in Counter(map(section.name_of, entries)).items():
                if name and count > 1:
                    warnings.append(
                        f"the server lists the {section.kind} {show_value(name)} twice, with different definitions"
                    )
        return warnings


def _extract_entries(section: Section, reply: JsonObject) -> list[Json]:
    """Gives the entries on one page. Raises McpverError if the reply is no page."""
    result = reply.get("result")
    if not isinstance(result, dict):
        cause = f"{section.method} failed ({describe_error(reply)})"
        raise error_for_reply(cause, "the contract would be incomplete", reply)
    entries = result.get(section.key)
    if isinstance(entries, list):
        return entries
    # Go writes an empty list as null. For tools that is too much like a failure to be believed.
    if entries is None and section.key in result and section is not TOOLS:
        return []
    raise McpverError(f'the reply to {section.method} has no "{section.key}" list; fix the server')
