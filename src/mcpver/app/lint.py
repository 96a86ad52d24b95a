"""Lints a project's server, with the settings and the history of that project."""

from mcpver.app.profile_reading import capture_profiles
from mcpver.app.project import Project
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import LintResult, lint_contract
from mcpver.protocol.contract import Contract


def capture_for_lint(project: Project) -> Contract:
    """Reads the server in every profile. A contract that was named in its place is read as it is."""
    source = project.options.source
    return project.capture() if source and not source.is_live else capture_profiles(project)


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
