"""Seeded upgrades and rule sets: after --fix, a later audit has nothing to repair or to take back."""

import json
import random
from pathlib import Path

import pytest
import tomlkit
from helpers.build import STRING, record, tool
from helpers.desk import Desk

from mcpver import Contract
from mcpver.audit.file_audit import AuditedServer, RepairOptions, audit_files
from mcpver.audit.permissions.findings import make_stale_finding
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_renames import find_tool_renames
from mcpver.clients.files import ClientFile, FileLocation
from mcpver.migrations.declarations import Migrations, NameChange

NOUNS = ("note", "parcel", "invoice", "ticket", "label", "branch", "report", "photo")
NEW_VERBS = {"delete": "remove", "get": "fetch", "send": "dispatch", "cancel": "void"}


def make_upgrade(chance):
    """Give the old tools, the new ones, and the renames between them."""
    old, new, renames = [], [], []
    for noun in chance.sample(NOUNS, 6):
        verb, change = (
            chance.choice(list(NEW_VERBS)),
            chance.choice(["keep", "rename", "rename", "split", "remove"]),
        )
        mode = chance.choice(["error", "forward"])
        before = tool(f"{verb}_{noun}", f"{verb} a {noun}.", record(noun, **{noun: STRING}))
        if change == "split":
            before = tool(
                f"manage_{noun}", f"Change a {noun}.", record("action", action={"enum": ["add", "archive"]})
            )
            for action in ("add", "archive"):
                new.append(tool(f"{action}_{noun}", f"{action} a {noun}."))
                renames.append(
                    NameChange(old=before["name"], new=new[-1]["name"], mode=mode, when={"action": action})
                )
        elif change == "rename":
            name = chance.choice([f"{NEW_VERBS[verb]}_{noun}", f"{noun}_{verb}", f"v2_{verb}_{noun}"])
            new.append({**before, "name": name})
            renames.append(NameChange(old=before["name"], new=name, mode=mode))
        elif change == "keep":
            new.append(before)
        old.append(before)
    return Contract(tools=tuple(old)), Contract(tools=tuple(new)), renames


def write_rules(client, denied, asked, allowed):
    if client == "claude-code":
        lists = {"deny": denied, "ask": asked, "allow": allowed}
        return json.dumps({"permissions": {key: [f"mcp__s__{name}" for name in lists[key]] for key in lists}})
    if client == "opencode":
        lists = {"deny": denied, "ask": asked, "allow": allowed}
        return json.dumps({"permission": {f"s_{name}": key for key in lists for name in lists[key]}})
    modes = {name: {"approval_mode": "prompt"} for name in asked}
    return tomlkit.dumps({"mcp_servers": {"s": {"disabled_tools": denied, "tools": modes}}})


def audit(files, old, new, renames, grants):
    declared = ManifestDeclarations(Migrations(rename=tuple(renames)))
    server = AuditedServer(
        keys=["s"],
        new_key=None,
        source_labels=[],
        origins=[ServerOrigin()],
        old=old,
        new=new,
        declared=declared,
        renames=find_tool_renames(old, new, declared),
        notes=[],
    )
    repair = RepairOptions(is_enabled=True, includes_grants=grants, is_dry_run=False)
    return audit_files(files, [server], repair, lambda _: None)


@pytest.mark.parametrize("client", ["claude-code", "opencode", "codex"])
def test_the_state_after_a_repair_is_stable(client):
    repairs = 0
    for seed in range(40):
        chance = random.Random(seed)
        old, new, renames = make_upgrade(chance)
        known, grants = chance.choice([renames, []]), chance.random() < 0.5
        names = chance.sample(list(old.callables("tool")), 5)
        location = FileLocation(Path("s.toml" if client == "codex" else "s.json"), "s")
        location.owners.add(client)
        files = [ClientFile(location, write_rules(client, names[:3], names[3:4], names[4:]), "utf-8")]
        first = audit(files, old, new, known, grants)
        repaired = {stale.rule.entry for step in first.key_audits[0].rounds for stale in step.fixed}
        repairs += len(repaired)
        # The same audit again, the present with and without a manifest, and the next upgrade.
        for later_old, later_known in ((old, known), (None, known), (None, []), (new, [])):
            later = audit(first.files, later_old, new, later_known, grants)
            assert later.edits == [], seed
            for stale in later.key_audits[0].survey.stale:
                assert stale.rule.entry not in repaired, (seed, stale.rule.entry)
                assert not (stale.rule.is_restriction and "delete it" in make_stale_finding(stale).remedy), (
                    seed
                )
    assert repairs > 60


def test_a_repair_in_your_own_file_does_not_hide_the_same_rule_in_a_shared_one(tmp_path):
    desk = Desk(tmp_path)
    old, new = "mcp__shop__refund", "mcp__shop__refund_order"
    desk.write(".claude/settings.json", {"permissions": {"deny": [old]}})
    desk.write("~/.claude/settings.json", {"permissions": {"deny": [old, "mcp__shop"]}})
    assert desk.stale() == []
    desk.write("~/.claude/settings.json", {"permissions": {"deny": [old, new]}})
    assert desk.stale() == [("dead", old)]
    assert (desk.stale("--fix"), new in desk.read(".claude/settings.json")) == ([], True)
