"""mcpver usage, and the counts that retire and notify consult."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from mcpver.app.project import Project
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.config.tables import UsageConfig
from mcpver.migrations.manifest import Manifest
from mcpver.sources.configured import expand
from mcpver.sources.settings import DEFAULT_TIMEOUT
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.usage.location import database_from_environment, default_database
from mcpver.usage.result import UsageReport
from mcpver.usage.verdicts import assess_usage, first_day_needed


class UsageQuery(Struct, frozen=True, kw_only=True):
    """Where to read them, and over how many days. What is left out comes from mcpver.toml."""

    db: Path | None = None
    prometheus: str | None = None
    days: int | None = None
    headers: Mapping[str, str] = {}
    timeout: float | None = None


def report_project_usage(project: Project, given: UsageQuery) -> UsageReport:
    usage = project.config.usage
    is_given = given.db or given.prometheus
    counts = UsageQuery(
        db=given.db if is_given or usage.prometheus else project.usage_db,
        prometheus=given.prometheus if is_given else usage.prometheus and expand(usage.prometheus),
        days=given.days or usage.quiet_days,
        headers=given.headers,
        timeout=given.timeout,
    )
    return report_usage(expected_manifest(project), counts)


def report_usage(manifest: Manifest, counts: UsageQuery) -> UsageReport:
    today, days = now().date(), counts.days or UsageConfig().quiet_days
    first = first_day_needed(today, days)
    if counts.prometheus and counts.db:
        raise McpverError("--usage-db and --prometheus may hold the same calls; pass only one")
    if counts.prometheus:
        from mcpver.usage import prometheus

        timeout = counts.timeout or DEFAULT_TIMEOUT
        found = prometheus.read_counts(
            counts.prometheus, counts.headers, timeout, manifest.name, (first, today)
        )
        return assess_usage(
            manifest, found, f"Prometheus at {urlsplit(counts.prometheus).hostname}", today, days
        )
    from mcpver.usage.database import read_counts

    named = counts.db or database_from_environment()
    if named and not named.exists():
        raise McpverError(f"the usage database {named} does not exist; name the file that the proxy writes")
    path = named or default_database()
    source = str(path) if path.exists() else f"{path}, which does not exist"
    return assess_usage(manifest, read_counts(path, manifest.name, first), source, today, days)
