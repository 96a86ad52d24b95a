"""The gate as a test, for pytest or any other runner."""

from pathlib import Path

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.releasing.check import build_check_report, check
from mcpver.render.text import TextLayout, render_text
from mcpver.sources.settings import SourceSettings

__all__ = ["assert_releasable"]


def assert_releasable(config: str | Path | None = None, *, baseline: str | None = None) -> None:
    """Fails, with the report, where `mcpver check` exits 1. Raises McpverError where it exits 2.

    `config` is an mcpver.toml or its folder; by default, the nearest one above the working directory.
    """
    __tracebackhide__ = True
    project = Project(ProjectOptions(SourceSettings(config=Path(config) if config else None), baseline))
    verdict = check(project)
    if verdict.blocking:
        raise AssertionError(render_text(build_check_report(project, verdict), TextLayout()))
