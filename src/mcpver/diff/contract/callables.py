"""Compares the lists of things that are called by name: tools, and prompts read as tools."""

from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.definitions import check_definition, compare_definitions, find_new_refusals
from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.diff.contract.schemas import SchemaComparison
from mcpver.diff.renames.declared import resolve_successors
from mcpver.findings.finding import Finding, Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations, Router
from mcpver.protocol.contract import Contract, EntryKind, prompt_as_tool
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import show_value


def index_as_tools(contract: Contract, kind: str) -> dict[str, JsonObject]:
    """Map the names of the tools, or of the prompts, to their definitions in the form of tools."""
    found = contract.callables(kind)
    return found if kind == "tool" else {name: prompt_as_tool(prompt) for name, prompt in found.items()}


def prepare_prompt(prompt: Json) -> Json:
    """Give a prompt the form of a tool, and keep the raw `arguments` that clients validate."""
    return {**prompt, **prompt_as_tool(prompt)} if isinstance(prompt, dict) else prompt


def compare_callables(
    kind: EntryKind,
    entries: PairedEntries,
    open_enums: Sequence[str],
    migrations: Migrations,
    revision: str | None = None,
) -> Iterator[Finding | Rename]:
    """Give the findings and the renames for the removed, added and changed tools, or prompts.

    `revision` is the protocol revision under which the new entries were listed, if that is known.
    """
    added = {tool["name"]: tool for tool in entries.added}
    new_by_name = added | {new["name"]: new for _, new in entries.kept}
    router = Router(migrations, kind, new_by_name)
    renames = resolve_successors(kind, entries, migrations, router)

    for old in entries.removed:
        subject = FindingSubject(kind, old["name"])
        if rename := renames.get(subject.name):
            new = new_by_name[rename.new]
            findings, rename = _compare_with_successor(subject, old, new, rename, open_enums)
            yield from findings
            yield from check_acceptance(subject, old, new, revision, findings)
            yield rename
        else:
            yield subject.finding(f"{kind}-removed", f"{kind} removed")

    for name in sorted(added.keys() - {rename.new for rename in renames.values()}):
        subject = FindingSubject(kind, name)
        yield subject.finding(f"{kind}-added", f"{kind} added")
        yield from check_definition(subject, added[name], revision)
        yield from find_new_refusals(subject, None, added[name])

    for old, new in entries.changed:
        subject = FindingSubject(kind, old["name"])
        comparison = compare_definitions(subject, old, new, open_enums, router.route(subject.name).params)
        yield from comparison.findings
        yield from check_acceptance(subject, old, new, revision, comparison.findings)
        if comparison.renamed:
            yield _make_parameter_rename(subject, comparison)


def _make_parameter_rename(subject: FindingSubject, comparison: SchemaComparison) -> Rename:
    return Rename(
        kind=subject.kind,
        old=subject.name,
        new=subject.name,
        confidence=comparison.confidence,
        declared=not comparison.guessed,
        params=comparison.renamed,
        guessed_params=comparison.guessed,
    )


def _compare_with_successor(
    subject: FindingSubject, old: JsonObject, new: JsonObject, rename: Rename, open_enums: Sequence[str]
) -> tuple[list[Finding], Rename]:
    """Give the findings on a renamed or merged tool, and its rename with the renamed parameters filled in."""
    is_merge = rename.merge and subject.kind == "tool"
    if rename.constants:
        new = {**new, "inputSchema": _omit_parameters(as_object(new.get("inputSchema")), rename.constants)}
    comparison = compare_definitions(subject, old, new, open_enums, rename.params)
    changes = comparison.findings
    if is_merge:
        # The successor stands for several tools, so its other parameters and its description must differ.
        changes = [finding for finding in changes if finding.bump == "major" and not finding.word_diff]
    findings = [_make_rename_finding(subject, rename, is_merge=is_merge), *changes]
    return findings, replace(rename, params=comparison.renamed, guessed_params=comparison.guessed)


def _make_rename_finding(subject: FindingSubject, rename: Rename, *, is_merge: bool) -> Finding:
    if is_merge:
        rule, message = "tool-merged", f"merged into {rename.new}"
    else:
        rule, message = f"{subject.kind}-renamed", f"renamed to {rename.new}"
    if rename.constants:
        fixed_arguments = [f"{name} = {show_value(value)}" for name, value in rename.constants.items()]
        message += f" with {', '.join(fixed_arguments)}"
    if rename.declared:
        return replace(subject.finding(rule, message, new=rename.new), signed_off="migration")
    return subject.finding(rule, f"probably {message}", new=rename.new)


def _omit_parameters(schema: JsonObject, names: Container[str]) -> JsonObject:
    """Give the schema as an old caller meets it, once the fixed arguments are supplied for it."""
    properties = as_object(schema.get("properties"))
    result = {**schema, "properties": {key: node for key, node in properties.items() if key not in names}}
    if isinstance(schema.get("required"), list):
        result["required"] = [key for key in schema["required"] if as_text(key) not in names]
    return result
