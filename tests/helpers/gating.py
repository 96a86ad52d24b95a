"""Runs the release gate, and the runtime's views, in this process."""

import tomllib
from datetime import UTC, datetime

import msgspec

from mcpver.config.tables import Config
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.record import first_record, next_record
from mcpver.release.gate.report import build_gate_report
from mcpver.release.gate.verdict import judge_release
from mcpver.release.manifest.builder import VersionedContract, build_manifest
from mcpver.release.manifest.variants import draft_manifest
from mcpver.release.store.records import Lineage, Release, ReleaseStamp


class Gate:
    """A project whose releases are 1.0.0, 2.0.0 and so on. Every migration gets a distant sunset."""

    def __init__(self, *tools):
        contract = Contract(tools=tools)
        stamp = ReleaseStamp(version="1.0.0")
        self.releases = [Release(stamp, contract, first_record(contract, "1.0.0", Migrations()))]
        self.tables = {}

    def check(self, tools, declarations=""):
        """Adds declarations, as TOML or as tables, to those of earlier releases, and judges the tools."""
        added = tomllib.loads(declarations) if isinstance(declarations, str) else declarations
        self._tables = dict(self.tables)
        for table, entries in added.items():
            if table == "surface":
                self._tables[table] = entries
                continue
            defaults = {} if table == "remove" else {"sunset": "2099-01-01"}
            if table == "rename":
                defaults["mode"] = "forward"
            self._tables[table] = [*self.tables.get(table, ()), *(defaults | entry for entry in entries)]
        self._contract = Contract(tools=tuple(tools))
        self._input = GateInput(
            config=msgspec.convert({"server": {"name": "parcels"}, **self._tables}, Config),
            lineage=Lineage(release.stamp for release in self.releases),
            baseline=self.releases[-1],
            contract=self._contract,
            now=datetime(2027, 1, 1, tzinfo=UTC),
        )
        self.verdict = judge_release(self._input)
        return self

    def release(self):
        """Records what was last checked, as if everything were signed off."""
        last, version = self.releases[-1], f"{len(self.releases) + 1}.0.0"
        record = next_record(last, self._contract, self.verdict.comparison, self.verdict.migrations, version)
        stamp = ReleaseStamp(version=version, predecessor=last.stamp.version)
        self.releases.append(Release(stamp, self._contract, record))
        self.tables = self._tables
        return self

    def manifest(self):
        versions = [release.stamp.version for release in self.releases]
        history = [VersionedContract(release.stamp.version, release.contract) for release in self.releases]
        record = self.releases[-1].record
        return build_manifest(
            "parcels", versions[-1], releases=versions, record=record, surfaces={}, history=history
        )

    def draft_manifest(self):
        """The manifest of what was last checked, before it is released."""
        by_version = {release.stamp.version: release for release in self.releases}
        return draft_manifest(self._input, self.verdict, lambda stamp: by_version[stamp.version])

    def report(self):
        return build_gate_report(self.verdict, server="parcels", flags="", locate=None)

    @property
    def blocking(self):
        return self.verdict.blocking

    @property
    def signed_off(self):
        """The rule and the place of each finding that a migration accounts for."""
        findings = self.verdict.comparison.findings
        return sorted((finding.rule, finding.place) for finding in findings if finding.signed_off)

    def coverage(self, name="t"):
        return next(entry for entry in self.verdict.comparison.coverage if entry.name == name)
