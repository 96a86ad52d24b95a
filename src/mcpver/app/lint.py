"""Lints a project's server, with the settings and the history of that project."""

from msgspec.structs import replace

from mcpver.app.profile_reading import capture_profiles
from mcpver.app.project import Project
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import LintResult, lint_contract
from mcpver.protocol.contract import Contract
from mcpver.sources.opening import read_source


def capture_for_lint(project: Project) -> Contract:
    """Reads the server in every profile. A release that was named in its place has its own profiles."""
    source = project.options.source
    if source is None or source.is_live:
        return capture_profiles(project)
    return read_source(source, replace(project.options.settings, reads_all_profiles=True))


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
