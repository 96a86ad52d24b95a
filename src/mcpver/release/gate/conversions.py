"""Detects the conversions that would repair the breaks of a release, and proves each of them.

A conversion is accepted only if the definitions give evidence for it, it fits, and a break remains without it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.diff.conversions.detection import suggest_conversions
from mcpver.diff.conversions.suggestion import SuggestedConversion
from mcpver.findings.finding import Comparison, Finding
from mcpver.migrations.declarations import CallableKind, Conversion, Migration, Migrations
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.plan import Plan
from mcpver.migrations.proof.paths import is_within
from mcpver.migrations.proof.release_pair import ReleasePair
from mcpver.protocol.contract import Contract
from mcpver.release.gate.changes import changes_since
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.store.records import Release, ReleaseRecord
from mcpver.support.field_path import path_as_pointer

_KINDS: tuple[CallableKind, ...] = ("tool", "prompt")
# Each suggestion costs a comparison of its tool.
_MAX_SUGGESTIONS_PER_TOOL = 60
# These are about a value that is left out, and so say nothing of how well a given one is converted.
_RULES_ON_ABSENCE = ("parameter-required", "default-changed", "default-edited", "output-field-optional")


class DetectedConversion(NamedTuple):
    """A conversion that was proved to repair something."""

    entry: Conversion
    # Why it is only proposed, as a clause that follows "because". Empty if it may be accepted.
    doubt: str
    # The findings that it repairs.
    repairs: tuple[Finding, ...]


class _Proof(NamedTuple):
    """What the gate says of one tool with some conversions."""

    # By fingerprint.
    breaks: dict[str, Finding]
    misfits: dict[str, Finding]
    # The edited descriptions that need a sign-off.
    rewordings: list[Finding]
    # Why some old calls do not work, which includes those that the plan itself refuses.
    gaps: set[str]


def detect_conversions(
    baseline: Release,
    contract: Contract,
    migrations: Migrations,
    comparison: Comparison,
    open_enums: Sequence[str] = (),
) -> list[DetectedConversion]:
    """Lists the conversions for the names that have a break in `comparison`, which was made with `migrations`.

    A name that is gone, or seems to be split, has none until its successors are declared.
    """
    detected = []
    for kind in _KINDS:
        broken = dict.fromkeys(f.name for f in comparison.findings if f.kind == kind and f.blocks and f.side)
        for rename in comparison.renames:
            if rename.kind == kind and rename.when and not rename.declared:
                broken.pop(rename.old, None)
        if not broken:
            continue
        old, new = baseline.contract.callables(kind), contract.callables(kind)
        released, version = baseline.record.migrations, baseline.stamp.version
        pair = ReleasePair(kind, old, new, migrations, released=released, old_version=version)
        for name in broken:
            plan = pair.plan_for_old_callers(name)
            if name in old and all(target in new for target in plan.targets):
                search = _ConversionSearch(baseline, pair, plan, migrations, open_enums)
                detected += search.prove(_list_suggestions(kind, pair, plan, migrations))
    return detected


def is_schema_break(finding: Finding) -> bool:
    """Tells whether a finding is one that a conversion might repair."""
    return finding.blocks and finding.side is not None and not finding.word_diff and not finding.is_problem


def _list_suggestions(
    kind: CallableKind, pair: ReleasePair, plan: Plan, migrations: Migrations
) -> list[SuggestedConversion]:
    """A conversion applies to every part of a split, so all of them must suggest it."""
    old = pair.old[plan.name]
    first, *others = (suggest_conversions(kind, old, pair.new[b.target], b) for b in plan.branches)
    declared = [entry for entry in migrations.convert if (entry.kind, entry.tool) == (kind, plan.name)]
    keys = {entry.key for entry in declared}
    # What a person declared for a value stands, even if it does not repair everything.
    converted = {(e.param, e.result, e.is_fill) for e in declared if e.operations and pair.is_new(e)}
    suggestions = [
        suggestion
        for suggestion in first
        if all(suggestion in other for other in others)
        and suggestion.entry.key not in keys
        and (suggestion.entry.param, suggestion.entry.result, suggestion.entry.is_fill) not in converted
    ]
    return suggestions[:_MAX_SUGGESTIONS_PER_TOOL]


class _ConversionSearch:
    """Runs conversions for one old name through the gate's own proof, on just the tools that it concerns."""

    def __init__(
        self,
        baseline: Release,
        pair: ReleasePair,
        plan: Plan,
        migrations: Migrations,
        open_enums: Sequence[str],
    ) -> None:
        self._kind, self._name, self._open_enums = plan.kind, plan.name, open_enums
        self._old_definition = pair.old[plan.name]
        names = {plan.name, *(rename.new for branch in plan.branches for rename in branch.renames)}
        self._entries = self._select(migrations, names)
        old = self._make_contract([pair.old[name] for name in sorted(names) if name in pair.old])
        released = Migrations.of(self._select(baseline.record.migrations, names))
        self._baseline = Release(baseline.stamp, old, ReleaseRecord(migrations=released))
        self._contract = self._make_contract([pair.new[name] for name in sorted(names) if name in pair.new])

    def prove(self, suggestions: list[SuggestedConversion]) -> list[DetectedConversion]:
        """Gives the suggestions that repair something, with those that may be accepted first."""
        if not suggestions:
            return []
        start = self._run([])
        sure = [suggestion.entry for suggestion in suggestions if not suggestion.doubt]
        fitting = self._keep_fitting(sure, start)
        proof = self._run(fitting) if fitting else start
        accepted = []
        for entry in fitting:
            without = self._run([other for other in fitting if other is not entry]) if fitting[1:] else start
            repairs = _list_repairs(entry, without, proof)
            if not repairs and entry.to and proof.gaps < without.gaps:
                # It makes room for another move, which would otherwise refuse the calls that have both values.
                repairs = tuple(f for f in _list_repairs(entry, start, proof) if self._is_around(f, entry))
            if repairs:
                accepted.append(DetectedConversion(entry, "", repairs))
        doubtful = [suggestion for suggestion in suggestions if suggestion.doubt]
        doubt = "not every value that it converts fits the new schema"
        doubtful += [SuggestedConversion(e, doubt) for e in sure if e not in fitting and not e.is_fill]
        return accepted + self._prove_proposals(doubtful, [found.entry for found in accepted], proof)

    def _prove_proposals(
        self, proposals: list[SuggestedConversion], accepted: list[Conversion], start: _Proof
    ) -> list[DetectedConversion]:
        proved = []
        for proposal in proposals:
            entry = proposal.entry
            proof = self._run([*(other for other in accepted if other.key != entry.key), entry])
            repairs = _list_repairs(entry, start, proof)
            if entry.scale:
                # A unit that changed in place breaks no schema, and shows only in the description.
                repairs += tuple(finding for finding in start.rewordings if self._is_at(finding, entry))
            if repairs and proof.misfits.keys() <= start.misfits.keys():
                proved.append(DetectedConversion(entry, proposal.doubt, repairs))
        return proved

    def _keep_fitting(self, entries: list[Conversion], start: _Proof) -> list[Conversion]:
        """Takes out what the gate refuses, and casts that leave a break, each with the rest for its path."""
        while entries:
            proof = self._run(entries)
            blamed = {
                f.migration for fingerprint, f in proof.misfits.items() if fingerprint not in start.misfits
            }
            faulty = [e for e in entries if e.key in blamed or self._leaves_break(e, proof)]
            if not faulty:
                return [] if blamed else entries
            paths = {(entry.param, entry.result) for entry in faulty if not entry.is_fill}
            entries = [e for e in entries if e not in faulty and (e.param, e.result) not in paths]
        return []

    def _leaves_break(self, entry: Conversion, proof: _Proof) -> bool:
        on_values = [finding for finding in proof.breaks.values() if finding.rule not in _RULES_ON_ABSENCE]
        return entry.cast is not None and any(self._is_at(finding, entry) for finding in on_values)

    def _is_at(self, finding: Finding, entry: Conversion) -> bool:
        return (finding.side, finding.path) == self._locate(entry)

    def _is_around(self, finding: Finding, entry: Conversion) -> bool:
        side, pointer = self._locate(entry)
        return finding.side == side and is_within(pointer, finding.path)

    def _locate(self, entry: Conversion) -> tuple[str, str]:
        """Gives the side and the path of an entry, as a finding has them."""
        side = "input" if entry.result is None else "output"
        schema = schema_of(self._kind, self._old_definition, f"{side}Schema")
        return side, path_as_pointer(read_path(entry.path, schema))

    def _run(self, conversions: list[Conversion]) -> _Proof:
        migrations = Migrations.of([*self._entries, *conversions])
        comparison = changes_since(self._baseline, self._contract, migrations, self._open_enums)
        findings = comparison.findings
        breaks = [finding for finding in findings if finding.name == self._name and is_schema_break(finding)]
        misfits = validate_migrations(self._baseline, self._contract, migrations)
        rewordings = [f for f in findings if f.name == self._name and f.blocks and f.word_diff]
        gaps = {gap.reason for c in comparison.coverage if c.name == self._name for gap in c.failing}
        return _Proof(_index_findings(breaks), _index_findings(misfits), rewordings, gaps)

    def _select(self, migrations: Migrations, names: set[str]) -> list[Migration]:
        return [
            entry
            for entry in migrations.entries()
            if entry.key.kind == self._kind and entry.key.name in names
        ]

    def _make_contract(self, definitions: list[object]) -> Contract:
        contract = Contract(tools=(), prompts=())
        return replace(contract, **{f"{self._kind}s": tuple(definitions)})


def _index_findings(findings: Iterable[Finding]) -> dict[str, Finding]:
    return {finding.fingerprint: finding for finding in findings}


def _list_repairs(entry: Conversion, without: _Proof, proof: _Proof) -> tuple[Finding, ...]:
    """Lists the breaks and misfits that are there without the entry, and not with it."""
    repairs = [misfit for key, misfit in without.misfits.items() if key not in proof.misfits]
    remaining = {(finding.side, finding.rule, finding.path) for finding in proof.breaks.values()}
    for fingerprint, finding in without.breaks.items():
        is_gone = (finding.side, finding.rule, finding.path) not in remaining
        # Replacing some of an enum's lost values is worth it, though the finding stays for the others.
        if is_gone or (entry.values and fingerprint not in proof.breaks):
            repairs.append(finding)
    return tuple(repairs)
