"""Runs `mcpver audit`, and saves the decisions behind its report, which the report shows only where they change.

Arguments: the file to save to, the client's id, and the arguments of the audit.
"""

import json
import runpy
import sys
from pathlib import Path

from mcpver.audit import file_audit
from mcpver.clients.policy import Decision

# These have a whole policy for each way to start them, from the most general to the most specific.
LAYERED_CLIENTS = ("codex", "gemini-cli", "opencode")

decisions_file, client_id, *arguments = sys.argv[1:]
survey_rules = file_audit.survey_rules


def survey_and_save(files, target, *more, **options):
    survey = survey_rules(files, target, *more, **options)
    policies = select_deciding([policy for client, policy in survey.policies if client.id == client_id])
    decisions = {
        "old": {tool.name: decide(policies, tool) for tool in target.changes.old_tools},
        "new": {tool.name: decide(policies, tool) for tool in target.changes.new_tools},
    }
    Path(decisions_file).write_text(json.dumps(decisions))
    return survey


def select_deciding(policies):
    """Leave out a policy that another builds on. A scenario runs the script or the agent that it has."""
    if client_id == "copilot":
        # Its scenarios start it from a script, whose policy has all of the settings that still apply.
        return [policy for policy in policies if policy.is_hook or policy.rules[0].file.syntax != "json"]
    if client_id in LAYERED_CLIENTS:
        hooks = [policy for policy in policies if policy.is_hook]
        return hooks + [policy for policy in policies if not policy.is_hook][-1:]
    policies = [policy for policy in policies if not policy.voided_by]
    inherited = {rule for policy in policies for rule in policy.inherited}
    return [policy for policy in policies if not policy.rules or not inherited.issuperset(policy.rules)]


def decide(policies, tool):
    """Join the policies' decisions. Every hook of a scenario blocks the calls that it matches."""
    verdicts = [(policy, policy.judge(tool)) for policy in policies]
    decision = Decision.UNRULED
    if restrictions := [verdict.decision for _, verdict in verdicts if verdict.decision < Decision.UNRULED]:
        decision = min(restrictions)
    elif any(verdict.decision is Decision.ALLOW and not policy.is_hook for policy, verdict in verdicts):
        decision = Decision.ALLOW
    rules = [rule for _, verdict in verdicts for rule in verdict.matched]
    return {
        "decision": decision.name,
        "rules": [f"{rule.file.location.label}: {rule.decision.name} {rule.entry}" for rule in rules],
        "is_restricted": any(rule.is_restriction and not rule.is_built_in for rule in rules),
        "is_granted_by_name": any(not rule.is_restriction and rule.names_exactly(tool) for rule in rules),
    }


file_audit.survey_rules = survey_and_save
sys.argv = ["mcpver", "audit", *arguments]
runpy.run_module("mcpver", run_name="__main__")
