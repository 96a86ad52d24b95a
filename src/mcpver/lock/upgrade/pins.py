"""Writes a package's version into launch words, and into the clients' files that hold them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from mcpver.clients.configured_server import ConfiguredServer, LaunchWords
from mcpver.clients.files import ClientFile
from mcpver.clients.launched_package import LaunchedPackage
from mcpver.clients.servers import list_clients_of, list_entries
from mcpver.lock.packages import find_package, find_source_package
from mcpver.lock.wrapping.files import EditedFile
from mcpver.lock.wrapping.text_edits import UNUSUAL_LAYOUT, LeftAloneError, apply_edits, respell
from mcpver.sources.spec import Source
from mcpver.support.documents.node import Node
from mcpver.support.errors import McpverError


class PackageName(NamedTuple):
    """A package, whatever its version. Two that are equal are the same package."""

    registry: str
    name: str


def name_package(package: LaunchedPackage) -> PackageName:
    """Give a package's name. PyPI ignores case, and takes `-`, `_` and `.` for the same."""
    name = canonicalize_name(package.name) if package.registry == "pypi" else package.name
    return PackageName(package.registry, name)


def pin_words(words: Sequence[str], package: LaunchedPackage, version: str) -> LaunchWords:
    """Give launch words with another version of their package. Its extras, and an `@` before the version, stay."""
    # It starts its word, or follows `--from=` or `npm:`.
    name = rf"(?:^(?!npm:|pypi:)|(?<=[=:]))(?P<name>{re.escape(package.name)}(?:\[[^\]]*\])?)"
    written = re.compile(rf"{name}(?P<sign>@|==)?{re.escape(package.version)}")

    def spell_pin(found: re.Match[str]) -> str:
        is_exact = package._replace(version=version).is_pinned
        is_at = package.registry == "npm" or found["sign"] == "@" or not is_exact
        return f"{found['name']}{'@' if is_at else '=='}{version}"

    index = package.word_index
    return (*words[:index], written.sub(spell_pin, words[index], count=1), *words[index + 1 :])


def pin_source(source: Source, version: str) -> Source:
    """Give a source with another version of its package. One that runs no package stays as it is."""
    package = find_source_package(source)
    if package is None:
        return source
    target, *arguments = pin_words((source.target, *source.arguments), package, version)
    return replace(source, target=target, arguments=tuple(arguments))


def pin_entry(entry: ConfiguredServer, version: str) -> ConfiguredServer:
    """Give an entry as it reads with another version of its package. Its file is not changed."""
    package = find_package(entry.launch)
    if package is None:
        return entry
    command, *arguments = pin_words(entry.launch, package, version)
    return replace(entry, command=command, arguments=tuple(arguments))


def pin_files(entries: Sequence[ConfiguredServer], version: str) -> list[EditedFile]:
    """Pin entries in their files, in memory. Raises McpverError if any of them cannot be edited safely."""
    entries_by_file: dict[ClientFile, list[ConfiguredServer]] = {}
    for entry in entries:
        if pin_entry(entry, version).launch != entry.launch:
            entries_by_file.setdefault(entry.file, []).append(entry)
    edited = []
    for file, own in entries_by_file.items():
        try:
            edited.append(EditedFile(file, _edit_and_prove(file, own, version), own, []))
        except LeftAloneError as error:
            raise McpverError(
                f"cannot pin {own[0].key} in {own[0].place}, because {error}; write the version there yourself, "
                "and run this again"
            ) from None
    return edited


def _edit_and_prove(file: ClientFile, entries: Sequence[ConfiguredServer], version: str) -> ClientFile:
    """Give the edited file, if reading it again shows that only these entries changed, and only in the version."""
    if file.location.level == "managed":
        raise LeftAloneError("an administrator manages its file")
    edits = set()
    for entry in entries:
        words = zip(entry.launch_nodes, entry.launch, pin_entry(entry, version).launch, strict=True)
        edits |= {respell(file.text, node, new) for node, old, new in words if old != new}
    after = ClientFile(file.location, apply_edits(file.text, edits), file.encoding)
    pinned = {entry.node for entry in entries}
    listed: set[Node] = set()
    for client in list_clients_of(entries):
        before = list_entries(client, [file])
        expected = [pin_entry(entry, version) if entry.node in pinned else entry for entry in before]
        found = list_entries(client, [after])
        if [entry.launch for entry in expected] != [entry.launch for entry in found]:
            raise LeftAloneError(UNUSUAL_LAYOUT)
        listed.update(entry.node for entry in before)
    if not pinned <= listed:
        raise LeftAloneError("a plugin brings it")
    return after
