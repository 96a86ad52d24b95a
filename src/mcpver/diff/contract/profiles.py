"""Compares two contracts profile by profile, and reports once what is equal in several."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.diff.contract.hints import is_marked_read_only
from mcpver.diff.contract.merging import merge_coverage, merge_renames, rank_finding
from mcpver.findings.finding import Comparison, Coverage, CoverageGap, Finding, describe_profiles
from mcpver.findings.subject import FindingSubject, narrow_fingerprints
from mcpver.migrations.declarations import KINDS, Migrations, Removal
from mcpver.protocol.contract import DEFAULT_PROFILE, SECTIONS, Contract
from mcpver.protocol.profiles import split_profiles
from mcpver.support.phrasing import plural

# Compares an old and a new contract that have no profiles, through migrations.
CompareOneProfile: TypeAlias = Callable[[Contract, Contract, Migrations], Comparison]


class _ListedNames:
    """Which profiles of one contract list each name."""

    def __init__(self, contract: Contract) -> None:
        self._profiles: dict[tuple[str, str], list[str]] = {}
        for profile, own in split_profiles(contract).items():
            for section in SECTIONS:
                for name in section.by_name(own.definitions(section) or ()):
                    self._profiles.setdefault((section.kind, name), []).append(profile)

    def find_profiles(self, kind: str, name: str) -> list[str]:
        return self._profiles.get((kind, name), [])


def compare_profiles(
    old: Contract, new: Contract, migrations: Migrations, compare: CompareOneProfile
) -> Comparison:
    """Compares each profile with its earlier self, and finds the profiles that were added or deleted."""
    if not old.profiles and not new.profiles:
        return compare(old, new, migrations)
    return _ProfileComparer(old, new, migrations, compare).compare_all()


def name_profiles(findings: Iterable[Finding], contract: Contract) -> list[Finding]:
    """Gives each finding on a migration the profiles that list its tool or prompt."""
    if not contract.profiles:
        return list(findings)
    names = _ListedNames(contract)
    return [replace(f, profiles=tuple(names.find_profiles(f.kind, f.name))) for f in findings]


class _ProfileComparer:
    """Holds what the comparison of one profile needs to know of the others."""

    def __init__(
        self, old: Contract, new: Contract, migrations: Migrations, compare: CompareOneProfile
    ) -> None:
        self._old, self._new = split_profiles(old), split_profiles(new)
        self._old_names, self._new_names = _ListedNames(old), _ListedNames(new)
        self._migrations, self._compare = migrations, compare
        self._kept = [profile for profile in self._new if profile in self._old]

    def compare_all(self) -> Comparison:
        parts = {profile: self._compare_kept(profile) for profile in self._kept}
        findings_by_profile = {profile: list(part.findings) for profile, part in parts.items()}
        for profile in self._new:
            if profile not in self._old:
                findings_by_profile[profile] = self._find_faults(profile)
        findings = [*self._merge_findings(findings_by_profile), *self._compare_profile_names()]
        return Comparison(
            findings=tuple(sorted(findings, key=rank_finding)),
            renames=merge_renames(parts.values()),
            size=parts[DEFAULT_PROFILE].size,
            notes=tuple(dict.fromkeys(note for part in parts.values() for note in part.notes)),
            coverage=self._merge_coverage(parts),
        )

    def _compare_kept(self, profile: str) -> Comparison:
        comparison = self._compare(self._old[profile], self._new[profile], self._select_migrations(profile))
        entered = {finding.name: finding for finding in self._find_entered_tools(profile)}
        findings = [
            self._explain_removal(finding)
            for finding in comparison.findings
            if not (finding.rule == "tool-added" and finding.name in entered)
        ]
        return replace(comparison, findings=(*findings, *entered.values()))

    def _select_migrations(self, profile: str) -> Migrations:
        """Leaves out the renames whose target only other profiles list, because no runtime serves them here.

        The fate of such an old name is known, as is that of a name which only left this profile. Neither is guessed.
        """

        def is_only_elsewhere(kind: str, name: str) -> bool:
            profiles = self._new_names.find_profiles(kind, name)
            return bool(profiles) and profile not in profiles

        served, removals = [], []
        for rename in self._migrations.rename:
            if is_only_elsewhere(rename.kind, rename.new):
                removals.append(Removal(rename.old, rename.kind))
            else:
                served.append(rename)
        for kind in KINDS:
            old_names = self._old[profile].callables(kind)
            removals += [Removal(name, kind) for name in old_names if is_only_elsewhere(kind, name)]
        return replace(self._migrations, rename=tuple(served), remove=(*self._migrations.remove, *removals))

    def _find_entered_tools(self, profile: str) -> Iterator[Finding]:
        old_tools = self._old[profile].callables("tool")
        for name, tool in self._new[profile].callables("tool").items():
            origins = self._old_names.find_profiles("tool", name)
            if origins and name not in old_tools:
                message = f"entered from {describe_profiles(origins)}"
                if not is_marked_read_only(tool):
                    message += ", and is not marked read-only"
                yield FindingSubject("tool", name).finding("tool-entered-profile", message)

    def _explain_removal(self, finding: Finding) -> Finding:
        """Says where a tool or prompt, or its declared successor, is listed now."""
        if finding.rule not in ("tool-removed", "prompt-removed") or finding.only_for:
            return finding
        if others := self._new_names.find_profiles(finding.kind, finding.name):
            return replace(
                finding, detail=f"{finding.detail}, although it stays in {describe_profiles(others)}"
            )
        for rename in self._migrations.rename:
            others = self._new_names.find_profiles(rename.kind, rename.new)
            if others and (rename.kind, rename.old) == (finding.kind, finding.name):
                detail = (
                    f"{finding.detail}, and its successor {rename.new} is only in {describe_profiles(others)}"
                )
                return replace(finding, detail=detail)
        return finding

    def _find_faults(self, profile: str) -> list[Finding]:
        """A new profile has no past, so only a fault in a definition that no release had is a finding."""
        additions = self._compare(Contract(tools=()), self._new[profile], Migrations()).findings
        return [f for f in additions if f.blocks and not self._old_names.find_profiles(f.kind, f.name)]

    def _merge_findings(self, findings_by_profile: Mapping[str, list[Finding]]) -> Iterator[Finding]:
        # A migration may account for a change in one profile, and not in another.
        equal: dict[tuple[object, ...], dict[str, Finding]] = {}
        for profile, findings in findings_by_profile.items():
            for finding in findings:
                key = (finding.fingerprint, finding.rule, finding.signed_off)
                equal.setdefault(key, {})[profile] = finding
        for by_profile in equal.values():
            finding = replace(next(iter(by_profile.values())), profiles=tuple(by_profile))
            if by_profile.keys() >= self._find_concerned_profiles(finding.kind, finding.name):
                yield finding
            else:
                # A sign-off for some profiles must not pass the same change in the others.
                yield narrow_fingerprints(finding, sorted(by_profile))

    def _find_concerned_profiles(self, kind: str, name: str) -> set[str]:
        """Gives the compared profiles in which a change to this subject could occur."""
        if kind == "server":
            return set(self._kept)
        listing = {*self._old_names.find_profiles(kind, name), *self._new_names.find_profiles(kind, name)}
        return listing.intersection(self._kept)

    def _compare_profile_names(self) -> Iterator[Finding]:
        for profile in sorted(self._old.keys() - self._new.keys()):
            message = "a released profile was deleted from mcpver.toml"
            finding = FindingSubject("server", profile).finding("profile-removed", message)
            yield replace(finding, profiles=(profile,))
        default = self._new[DEFAULT_PROFILE]
        for profile in sorted(self._new.keys() - self._old.keys()):
            contract = self._new[profile]
            message = f"new profile, with {plural(len(contract.callables('tool')), 'tool')}"
            if all(contract.definitions(section) == default.definitions(section) for section in SECTIONS):
                message += "; it lists just what the default profile does, so its settings may have no effect"
            finding = FindingSubject("server", profile).finding("profile-added", message)
            yield replace(finding, profiles=(profile,))

    def _merge_coverage(self, parts: Mapping[str, Comparison]) -> tuple[Coverage, ...]:
        """Calls that fail in only some profiles are a gap that names those profiles."""
        by_name: dict[tuple[str, str], dict[str, Coverage]] = {}
        for profile, part in parts.items():
            for entry in part.coverage:
                by_name.setdefault((entry.kind, entry.name), {})[profile] = entry
        merged = []
        for (kind, name), entries in by_name.items():
            everywhere = set(self._old_names.find_profiles(kind, name)).intersection(self._kept)
            targets = [target for entry in entries.values() for target in entry.targets]
            if entries.keys() != everywhere:
                targets.append(name)
            failing = {profile: entry.failing for profile, entry in entries.items()}
            pin_only = {profile: entry.pin_only for profile, entry in entries.items()}
            merged.append(
                replace(
                    max(entries.values(), key=lambda entry: len(entry.targets)),
                    targets=tuple(dict.fromkeys(targets)),
                    failing=tuple(_merge_gaps(failing, everywhere)),
                    pin_only=tuple(_merge_gaps(pin_only, everywhere)),
                )
            )
        return merge_coverage(merged)


def _merge_gaps(
    by_profile: Mapping[str, tuple[CoverageGap, ...]], everywhere: set[str]
) -> Iterator[CoverageGap]:
    equal: dict[str, dict[str, CoverageGap]] = {}
    for profile, gaps in by_profile.items():
        for gap in gaps:
            equal.setdefault(gap.reason, {})[profile] = gap
    for reason, found in equal.items():
        gap = next(iter(found.values()))
        if found.keys() == everywhere:
            yield gap
        else:
            yield replace(gap, reason=f"in {describe_profiles(list(found))}, {reason}")
