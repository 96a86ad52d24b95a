"""Lints a project's server, with the settings and the history of that project."""

from mcpver.app.project import Project
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import LintResult, lint_contract
from mcpver.protocol.contract import Contract


def lint_project(
    project: Project, contract: Contract, given: LintConfig, server_key: str | None
) -> LintResult:
    """Lint a contract. The `given` settings override those of mcpver.toml; disabled rules add up."""
    config, baseline = project.config, project.baseline
    settings = LintConfig(
        disable=(*config.lint.disable, *given.disable),
        clients=given.clients or config.lint.clients,
        token_budget=given.token_budget or config.lint.token_budget,
    )
    old_names: set[str] = set()
    if baseline:
        old_names.update(baseline.contract.callables("tool"), baseline.record.removed.get("tool", ()))
    return lint_contract(
        contract,
        server_key or config.server.name,
        settings,
        config.policy.open_enums,
        config.migrations,
        old_names,
    )
