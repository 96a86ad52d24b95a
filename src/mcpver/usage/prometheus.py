"""Reads a fleet's counts by day back from Prometheus."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta

import httpx2
import msgspec
from msgspec import Struct

from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import shorten
from mcpver.usage.metrics import CALLS, OLD_PARAMETERS

_DAY = timedelta(days=1)


class _Series(Struct):
    metric: dict[str, str]
    values: list[tuple[float, str]]


class _Data(Struct):
    result: list[_Series] = []


class _Answer(Struct):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] = []


def read_counts(
    url: str, headers: Mapping[str, str], timeout: float, server: str, days: tuple[date, date]
) -> list[DailyCount]:
    """Queries one server's daily counts, from the first to the last of `days`."""
    first, last = (datetime.combine(day + _DAY, time(), UTC).timestamp() for day in days)
    span = {"start": first, "end": last, "step": _DAY.total_seconds()}
    with httpx2.Client(headers=dict(headers), timeout=timeout) as client:
        return [
            count
            for metric in (CALLS, OLD_PARAMETERS)
            for series in _query(client, url, {"query": _build_daily_query(metric, server), **span})
            for count in _read_series(series)
        ]


def _build_daily_query(metric: str, server: str) -> str:
    """Builds the query for what each series gained in the day before each midnight. A new one gained it all."""
    series = f"{metric}{{server={json.dumps(server, ensure_ascii=False)}}}[1d]"
    total, earlier = f"max_over_time({series})", f"max_over_time({series} offset 1d)"
    return f"sum by ({', '.join(UsageKey.__struct_fields__)}) ({total} - {earlier} or {total})"


def _query(client: httpx2.Client, url: str, params: dict[str, str | float]) -> list[_Series]:
    # Of the URL only the host is repeated: the rest may hold a credential.
    try:
        base = httpx2.URL(url)
        address = base.copy_with(path=f"{base.path.rstrip('/')}/api/v1/query_range")
        response = client.get(address.copy_merge_params(params))
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise McpverError("the URL of Prometheus is not valid; write it as http://HOST:9090") from None
    except httpx2.HTTPError as error:
        raise McpverError(
            f"cannot reach Prometheus at {base.host}: {error or type(error).__name__}"
        ) from None
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except msgspec.MsgspecError:
        remedy = (
            "pass credentials with --header"
            if response.status_code in (401, 403)
            else "give the base URL of Prometheus itself"
        )
        raise McpverError(
            f"{base.host} answered a query with HTTP {response.status_code} and no data; {remedy}"
        ) from None
    # A warning says that a store was left out, and its calls would read as no use.
    if answer.status != "success" or answer.data is None or answer.warnings:
        cause = shorten(answer.error or "; ".join(answer.warnings), 300)
        raise McpverError(f"Prometheus at {base.host} did not answer in full: {cause}")
    return answer.data.result


def _read_series(series: _Series) -> Iterator[DailyCount]:
    use = UsageKey(*(series.metric.get(label, "") for label in UsageKey.__struct_fields__))
    for midnight, calls in series.values:
        yield DailyCount(datetime.fromtimestamp(midnight, UTC).date() - _DAY, use, round(float(calls)))
