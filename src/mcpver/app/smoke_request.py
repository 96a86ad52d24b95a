"""Decides the settings of a smoke run, from the project's `[smoke]` table and the caller's options."""

from pathlib import Path

import msgspec
import msgspec.inspect
from msgspec import Struct
from msgspec.structs import asdict, replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.config.tables import SmokeConfig
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError

_CHAT_MODEL_KEYS = ("base_url", "trials", "budget", "concurrency", "call_timeout")


class SmokeOverrides(Struct, frozen=True, kw_only=True):
    """Options that replace the keys of `[smoke]`. None keeps the configured value."""

    prompts: str | None = None
    model: str | None = None
    base_url: str | None = None
    trials: int | None = None
    budget: int | None = None
    concurrency: int | None = None
    call_timeout: float | None = None
    embedding_dir: str | None = None
    # Rank the descriptions, although a model is configured.
    no_model: bool = False


def open_project_for_sources(old: Source, new: Source, settings: SourceSettings) -> Project | None:
    """Opens the project only if it is named, or a source is one of its releases. A nearby one may be unrelated."""
    if settings.config or "release" in (old.kind, new.kind):
        return Project(ProjectOptions(settings))
    return None


def read_smoke_config(project: Project | None) -> SmokeConfig:
    """Returns the `[smoke]` table, with its paths resolved against the project's folder."""
    if project is None:
        return SmokeConfig()
    table = project.config.smoke or SmokeConfig()
    if table.embedding_dir:
        table = replace(table, embedding_dir=str(project.folder / Path(table.embedding_dir).expanduser()))
    return replace(table, prompts=str(project.folder / table.prompts))


def apply_overrides(table: SmokeConfig, overrides: SmokeOverrides) -> SmokeConfig:
    """Returns the settings to run with. Raises McpverError for options that conflict, or are out of range."""
    if overrides.no_model or overrides.embedding_dir:
        if overrides.model:
            raise McpverError(
                "--no-model and --embedding-dir ask for no chat model; leave them out, or --model"
            )
        table = replace(table, model=None, base_url=None)
    elif overrides.model and table.model and _provider_of(overrides.model) != _provider_of(table.model):
        # One provider's key must not reach the URL that was configured for another.
        table = replace(table, base_url=None)
    given = {
        key: value for key, value in asdict(overrides).items() if value is not None and key != "no_model"
    }
    settings = replace(table, **given)
    for key in _CHAT_MODEL_KEYS:
        if key in given and not settings.model:
            raise McpverError(f"{_format_flag(key)} is for a chat model; pass --model PROVIDER:NAME too")
    _check_ranges(settings)
    return settings


def _check_ranges(settings: SmokeConfig) -> None:
    """Holds the numbers to the bounds that SmokeConfig declares for the table."""
    for field in msgspec.structs.fields(SmokeConfig):
        bounds = msgspec.inspect.type_info(field.type)
        if not isinstance(bounds, msgspec.inspect.IntType | msgspec.inspect.FloatType):
            continue
        try:
            msgspec.convert(getattr(settings, field.name), field.type)
        except msgspec.ValidationError:
            lowest = f">= {bounds.ge}" if bounds.gt is None else f"> {bounds.gt}"
            raise McpverError(
                f"{_format_flag(field.name)} is out of range; give a number {lowest} and <= {bounds.le}"
            ) from None


def _provider_of(model: str) -> str:
    return model.partition(":")[0]


def _format_flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"
