"""The usage report, and the reminder to one integrator."""

from collections.abc import Iterator, Sequence

import msgspec

from mcpver.release.history.notes_formats import for_slack
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names, show_value
from mcpver.usage.result import CallerUsage, DeprecatedUsage, KeyChange, UsageReport

_BARS = "▁▂▃▄▅▆▇█"
_MAX_BARS = 45
_MAX_ROWS = 10
_LEGEND = "_ is no calls, · is no data"


def usage_as_json(report: UsageReport) -> JsonObject:
    return {"format": 1, **msgspec.to_builtins(report)}


def usage_as_text(report: UsageReport, flags: str) -> str:
    lines = [_heading(report)]
    for standing in report.names:
        lines += ["", f"{_title(standing)}: {describe_verdict(standing)}"]
        lines += [f"  {_trend(standing.daily)}"] * any(day is not None for day in standing.daily)
        lines += [
            f"  {describe_caller(c)}: {c.calls:,}, last on {c.last_used}"
            for c in standing.callers[:_MAX_ROWS]
        ]
        lines += [f"  and {len(standing.callers) - _MAX_ROWS} more"] * (len(standing.callers) > _MAX_ROWS)
        if standing.verdict == "safe-to-retire" and not standing.retired:
            lines.append(
                f"  Next: mcpver retire {standing.name}{' --prompt' * (standing.kind == 'prompt')}{flags}"
            )
    if not report.names:
        lines += ["", "Nothing is deprecated or renamed."]
    if report.tools:
        lines += ["", f"Trends run from {report.first_day} to today; {_LEGEND}."] * bool(report.names)
        lines += ["", "Calls, under the current names"]
        lines += [f"  {tool.calls:>9,}  {tool.name} ({_clients(tool.clients)})" for tool in report.tools]
    else:
        lines += ["", "No calls were counted here. They are counted by mcpver proxy and mcpver.install;"]
        lines += ["if those ran elsewhere, pass --usage-db FILE or --prometheus URL."]
    if report.key_map:
        lines += ["", "Keys for dashboards, old → new"]
        lines += [f"  {change.old} → {change.new}{_part(change)}" for change in report.key_map]
    return "".join(f"{printable(line)}\n" for line in lines)


def usage_as_markdown(report: UsageReport) -> str:
    lines = [f"## {markdown_text(_heading(report))}", ""]
    lines += _table(
        ("Name", "Verdict", f"Trend ({markdown_text(_LEGEND)})", "Callers"),
        [
            (
                markdown_text(_title(standing)),
                markdown_text(describe_verdict(standing)),
                markdown_code(_trend(standing.daily)),
                markdown_text(join_names([f"{describe_caller(c)}: {c.calls:,}" for c in standing.callers])),
            )
            for standing in report.names
        ],
    )
    calls = [
        (markdown_text(t.name), f"{t.calls:,}", markdown_text(_clients(t.clients))) for t in report.tools
    ]
    lines += _table(("Current name", "Calls", "Clients"), calls)
    keys = [(markdown_text(c.old), markdown_text(c.new + _part(c))) for c in report.key_map]
    return "\n".join([*lines, *_table(("Old key", "New key"), keys)])


def describe_verdict(standing: DeprecatedUsage) -> str:
    return f"{standing.verdict.replace('-', ' ')} ({standing.reason})"


def describe_caller(caller: CallerUsage) -> str:
    client = caller.client or "an unnamed client"
    return f"{caller.caller} ({client})" if caller.caller else client


def build_reminder(report: UsageReport, labels: Sequence[str]) -> JsonObject | None:
    """Of one integrator's own calls only. None if it has made none."""
    names = [
        {
            "kind": standing.kind,
            "name": standing.name,
            "replacement": standing.replacement,
            "sunset": standing.sunset and str(standing.sunset),
            "retired": standing.retired,
            "calls": calls,
        }
        for standing in report.names
        if (calls := sum(caller.calls for caller in standing.callers if caller.caller in labels))
    ]
    if not names:
        return None
    message = {"type": "mcp.server.old_names_in_use", "format": 1, "server": report.server}
    return {**message, "since": str(report.first_day), "names": names}


def reminder_as_text(message: JsonObject) -> str:
    lines = [f"You still call old names of {message['server']} (counted since {message['since']}):"]
    for name in message["names"]:
        end = "it has ended" if name["retired"] else f"it ends on {name['sunset']}" if name["sunset"] else ""
        advice = "; ".join(filter(None, (end, name["replacement"] and f"use {name['replacement']}")))
        lines.append(f"- {name['name']} ({name['calls']:,}){f': {advice}' * bool(advice)}")
    return "\n".join(map(printable, lines))


def reminder_for_slack(message: JsonObject) -> JsonObject:
    lines = reminder_as_text(message).splitlines()
    return for_slack(lines[0], [lines], "There are more.")


def _heading(report: UsageReport) -> str:
    return f"{report.server}: calls from {report.first_day} to {report.last_day}, in {report.source}"


def _title(standing: DeprecatedUsage) -> str:
    end = "retired" if standing.retired else f"sunset {standing.sunset}" if standing.sunset else ""
    name = f"{'prompt ' * (standing.kind == 'prompt')}{standing.name}"
    return name + (f" → {standing.replacement}" if standing.replacement else "") + (f", {end}" if end else "")


def _trend(daily: Sequence[int | None]) -> str:
    width = -(-len(daily) // _MAX_BARS)
    spans = [daily[start : start + width] for start in range(0, len(daily), width)]
    sums = [sum(filter(None, span)) if set(span) != {None} else None for span in spans]
    most = max(filter(None, sums), default=1)
    return "".join("·" if n is None else _BARS[(len(_BARS) * n - 1) // most] if n else "_" for n in sums)


def _clients(clients: dict[str, int]) -> str:
    return join_names([client or "unnamed" for client in clients], 3)


def _part(change: KeyChange) -> str:
    return "".join(f", where {name} = {show_value(value)}" for name, value in change.set.items())


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield from (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        yield ""
