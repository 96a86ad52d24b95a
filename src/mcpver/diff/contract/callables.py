"""Compares the things that are called by name: tools, and prompts read as tools with string arguments."""

from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from mcpver.diff.acceptance import limits
from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.exposure import compare_exposure, omit_exposure
from mcpver.diff.contract.hints import compare_execution, compare_hints
from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.diff.contract.schemas import SchemaComparison, check_schema, compare_schemas
from mcpver.diff.renames.declared import resolve_successors
from mcpver.diff.wording.texts import compare_texts
from mcpver.findings.finding import Finding, Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations, Router
from mcpver.protocol.contract import Contract, EntryKind, prompt_as_tool
from mcpver.support.field_path import path_as_pointer
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import show_value

_COMPARED = ("name", "description", "inputSchema", "outputSchema", "annotations", "execution")


def index_as_tools(contract: Contract, kind: str) -> dict[str, JsonObject]:
    """By name, with prompts in the form of tools."""
    found = contract.callables(kind)
    return found if kind == "tool" else {name: prompt_as_tool(prompt) for name, prompt in found.items()}


def prepare_prompt(prompt: Json) -> Json:
    """Give a prompt the form of a tool, and keep the raw `arguments` that clients validate."""
    return {**prompt, **prompt_as_tool(prompt)} if isinstance(prompt, dict) else prompt


def compare_callables(
    kind: EntryKind,
    inventory: PairedEntries,
    open_enums: Sequence[str],
    migrations: Migrations,
    revision: str | None = None,
) -> Iterator[Finding | Rename]:
    """`revision` is the protocol revision under which the new entries were listed, if that is known."""
    present = {tool["name"]: tool for tool in (*inventory.fresh, *(new for _, new in inventory.kept))}
    router = Router(migrations, kind, present)
    successors = resolve_successors(kind, inventory, migrations, router)
    for old in inventory.gone:
        subject = FindingSubject(kind, old["name"])
        if successor := successors.get(old["name"]):
            new = present[successor.new]
            results = list(_succeeded(subject, old, new, successor, open_enums))
            yield from results
            reported = [result for result in results if isinstance(result, Finding)]
            yield from check_acceptance(subject, old, new, revision, reported)
        else:
            yield subject.finding(f"{kind}-removed", f"{kind} removed")
    for name in sorted({tool["name"] for tool in inventory.fresh} - {s.new for s in successors.values()}):
        yield from _added(FindingSubject(kind, name), present[name], revision)
    for old, new in inventory.changed:
        subject = FindingSubject(kind, old["name"])
        verdict = _compare(subject, old, new, open_enums, router.route(subject.name).params)
        yield from verdict.findings
        yield from check_acceptance(subject, old, new, revision, verdict.findings)
        if verdict.renamed:
            yield Rename(
                kind=kind,
                old=subject.name,
                new=subject.name,
                confidence=verdict.confidence,
                declared=not verdict.guessed,
                params=verdict.renamed,
                guessed_params=verdict.guessed,
            )


def check_definition(subject: FindingSubject, tool: JsonObject, revision: str | None) -> list[Finding]:
    """Find the faults of a definition that has no predecessor."""
    findings = check_schema(replace(subject, side="input"), tool.get("inputSchema"))
    if tool.get("outputSchema") is not None:
        findings += check_schema(replace(subject, side="output"), tool["outputSchema"])
    return findings + check_acceptance(subject, None, tool, revision, findings)


def _added(subject: FindingSubject, tool: JsonObject, revision: str | None) -> Iterator[Finding]:
    yield subject.finding(f"{subject.kind}-added", f"{subject.kind} added")
    yield from check_definition(subject, tool, revision)
    yield from _new_refusals(subject, None, tool)


def _succeeded(
    subject: FindingSubject, old: JsonObject, new: JsonObject, successor: Rename, open_enums: Sequence[str]
) -> Iterator[Finding | Rename]:
    merged = successor.merge and subject.kind == "tool"
    message = (
        f"{'probably ' * (not successor.declared)}{'merged into' if merged else 'renamed to'} {successor.new}"
    )
    if successor.constants:
        message += " with " + ", ".join(
            f"{name} = {show_value(value)}" for name, value in successor.constants.items()
        )
        new = {
            **new,
            "inputSchema": _without_parameters(as_object(new.get("inputSchema")), successor.constants),
        }
    finding = subject.finding(
        "tool-merged" if merged else f"{subject.kind}-renamed", message, new=successor.new
    )
    yield replace(finding, signed_off="migration") if successor.declared else finding
    verdict = _compare(subject, old, new, open_enums, successor.params)
    # The successor of a merge speaks for several tools. Its other parameters and its prose are no news.
    yield from (finding for finding in verdict.findings if not merged or _hurts_merged_caller(finding))
    yield replace(successor, params=verdict.renamed, guessed_params=verdict.guessed)


def _hurts_merged_caller(finding: Finding) -> bool:
    return finding.bump == "major" and not finding.word_diff


def _without_parameters(schema: JsonObject, names: Container[str]) -> JsonObject:
    """The schema as an old caller meets it, once the selecting arguments are supplied for it."""
    properties = as_object(schema.get("properties"))
    result = {**schema, "properties": {key: node for key, node in properties.items() if key not in names}}
    if isinstance(schema.get("required"), list):
        result["required"] = [key for key in schema["required"] if as_text(key) not in names]
    return result


def _compare(
    subject: FindingSubject,
    old: JsonObject,
    new: JsonObject,
    open_enums: Sequence[str],
    declared: dict[str, str],
) -> SchemaComparison:
    inputs = old.get("inputSchema"), new.get("inputSchema")
    verdict = compare_schemas(replace(subject, side="input"), *inputs, declared=declared)
    is_as_it_was = not verdict.findings and old["name"] == new["name"] and inputs[0] == inputs[1]
    refusals = [] if is_as_it_was else _new_refusals(subject, old, new)
    # An array that lost its `items` is one change, and the refusal is what matters about it.
    echoes = {path for finding in refusals for path in (finding.path, finding.path + "/*")}
    findings = [
        *compare_texts(
            subject, "description", as_text(old.get("description")), as_text(new.get("description"))
        ),
        *(
            finding
            for finding in verdict.findings
            if finding.path not in echoes or (finding.level != "compatible" and finding.rule != "type-lost")
        ),
        *refusals,
        *_compare_outputs(
            replace(subject, side="output"), old.get("outputSchema"), new.get("outputSchema"), open_enums
        ),
        *compare_hints(subject, old, new),
        *compare_execution(subject, old, new),
        *_compare_metadata(subject, old, new),
    ]
    return replace(verdict, findings=findings)


def _compare_metadata(subject: FindingSubject, old: JsonObject, new: JsonObject) -> list[Finding]:
    if subject.kind == "prompt":
        return subject.metadata(old, new, *_COMPARED, "arguments")
    exposure = list(compare_exposure(subject, old, new))
    if exposure and not subject.metadata(omit_exposure(old), omit_exposure(new), *_COMPARED):
        return exposure
    return exposure + subject.metadata(old, new, *_COMPARED)


def _compare_outputs(
    subject: FindingSubject, old: Json, new: Json, open_enums: Sequence[str]
) -> list[Finding]:
    if old is None and new is not None:
        return check_schema(subject, new) or [
            subject.finding("output-schema-added", "output schema added", new=new)
        ]
    if new is None and old is not None:
        return [subject.finding("output-schema-removed", "output schema removed", old=old)]
    return compare_schemas(subject, old, new, open_enums).findings


def _new_refusals(subject: FindingSubject, old: JsonObject | None, new: JsonObject) -> list[Finding]:
    """A client that already refused the tool for the same reason has nothing left to lose."""
    refusals = list(limits.find_refusals(new)) if subject.kind == "tool" else []
    broken_before = {refusal.limit for refusal in limits.find_refusals(old)} if old and refusals else set()
    return [
        subject.finding(
            "client-refuses",
            refusal.reason,
            place=".".join(refusal.path).replace(".*", "[]"),
            path=path_as_pointer(refusal.path),
            new=refusal.limit,
        )
        for refusal in refusals
        if refusal.limit not in broken_before
    ]
