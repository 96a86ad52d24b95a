"""`mcpver usage`: reads the counts of calls, which `retire` and `notify` consult too."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.config.tables import UsageConfig
from mcpver.migrations.manifest import Manifest
from mcpver.sources.configured import expand
from mcpver.sources.settings import DEFAULT_TIMEOUT
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.support.progress import working_on
from mcpver.usage.location import database_from_environment, default_database
from mcpver.usage.result import UsageReport
from mcpver.usage.verdicts import assess_usage, first_day_needed


class UsageQuery(Struct, frozen=True, kw_only=True):
    """Where to read the counts, and over how many days."""

    db: Path | None = None
    prometheus: str | None = None
    days: int | None = None
    headers: Mapping[str, str] = {}
    timeout: float | None = None


def report_project_usage(project: Project, given: UsageQuery) -> UsageReport:
    """Reports the use of a project's deprecated names. mcpver.toml supplies what `given` leaves out."""
    configured = project.config.usage
    query = replace(given, days=given.days or configured.quiet_days)
    if not given.db and not given.prometheus:
        if configured.prometheus:
            query = replace(query, prometheus=expand(configured.prometheus))
        else:
            query = replace(query, db=project.usage_db)
    return report_usage(expected_manifest(project), query)


@working_on("Reading the counts of calls")
def report_usage(manifest: Manifest, query: UsageQuery) -> UsageReport:
    """Reports the use of a manifest's deprecated names, from Prometheus or the usage database."""
    today, days = now().date(), query.days or UsageConfig().quiet_days
    first = first_day_needed(today, days)
    if query.prometheus and query.db:
        raise McpverError("--usage-db and --prometheus may hold the same calls; pass only one")
    if query.prometheus:
        from mcpver.usage import prometheus

        timeout = query.timeout or DEFAULT_TIMEOUT
        found = prometheus.read_counts(
            query.prometheus, query.headers, timeout, manifest.name, (first, today)
        )
        return assess_usage(
            manifest, found, f"Prometheus at {urlsplit(query.prometheus).hostname}", today, days
        )
    from mcpver.usage.database import read_counts

    named = query.db or database_from_environment()
    if named and not named.exists():
        raise McpverError(f"the usage database {named} does not exist; name the file that the proxy writes")
    path = named or default_database()
    source = str(path) if path.exists() else f"{path}, which does not exist"
    return assess_usage(manifest, read_counts(path, manifest.name, first), source, today, days)


def label_credential(credential_env: str, key_env: str | None) -> str:
    """Returns the label under which the credential in the variable `credential_env` is counted."""
    from mcpver.app.runtime import build_labeller

    if not key_env:
        raise McpverError("callers are not hashed; set usage.caller_key_env, or pass --caller-key-env")
    credential = os.environ.get(credential_env)
    if not credential:
        raise McpverError("--label-of names a variable that is not set; export the credential first")
    return build_labeller(None, key_env).hash_credential(credential)
