"""The usage report, and the reminder to one integrator."""

import math
from collections.abc import Iterator, Sequence

import msgspec

from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.slack import build_slack_message
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names, show_value
from mcpver.usage.result import CallerUsage, DeprecatedUsage, KeyChange, UsageReport

_BARS = "▁▂▃▄▅▆▇█"
_MAX_BARS = 45
_MAX_ROWS = 10
_LEGEND = "_ is no calls, · is no data"


def usage_as_json(report: UsageReport) -> JsonObject:
    """Renders the report as JSON."""
    return {"format": 1, **msgspec.to_builtins(report)}


def usage_as_text(report: UsageReport, flags: str) -> str:
    """Renders the report for a terminal. `flags` are added to the commands that it suggests."""
    lines = [_format_heading(report)]
    for usage in report.names:
        lines += ["", *_describe_usage(usage, flags)]
    if not report.names:
        lines += ["", "Nothing is deprecated or renamed."]
    if report.tools:
        if report.names:
            lines += ["", f"Trends run from {report.first_day} to today; {_LEGEND}."]
        lines += ["", "Calls, under the current names"]
        lines += [f"  {tool.calls:>9,}  {tool.name} ({_list_clients(tool.clients)})" for tool in report.tools]
    else:
        lines += ["", "No calls were counted here. They are counted by mcpver proxy and mcpver.install;"]
        lines += ["if those ran elsewhere, pass --usage-db FILE or --prometheus URL."]
    if report.key_map:
        lines += ["", "Keys for dashboards, old → new"]
        lines += [
            f"  {change.old} → {change.new}{_describe_fixed_arguments(change)}" for change in report.key_map
        ]
    return "".join(f"{printable(line)}\n" for line in lines)


def _describe_usage(usage: DeprecatedUsage, flags: str) -> Iterator[str]:
    yield f"{_format_title(usage)}: {describe_verdict(usage)}"
    if any(calls is not None for calls in usage.daily):
        yield f"  {_draw_trend(usage.daily)}"
    for caller in usage.callers[:_MAX_ROWS]:
        yield f"  {describe_caller(caller)}: {caller.calls:,}, last on {caller.last_used}"
    if len(usage.callers) > _MAX_ROWS:
        yield f"  and {len(usage.callers) - _MAX_ROWS} more"
    if usage.verdict == "safe-to-retire" and not usage.retired:
        prompt_flag = " --prompt" if usage.kind == "prompt" else ""
        yield f"  Next: mcpver retire {usage.name}{prompt_flag}{flags}"


def usage_as_markdown(report: UsageReport) -> str:
    """Renders the report as Markdown tables."""
    lines = [f"## {markdown_text(_format_heading(report))}", ""]
    lines += _format_table(
        ("Name", "Verdict", f"Trend ({markdown_text(_LEGEND)})", "Callers"),
        [
            (
                markdown_text(_format_title(usage)),
                markdown_text(describe_verdict(usage)),
                markdown_code(_draw_trend(usage.daily)),
                markdown_text(join_names([f"{describe_caller(c)}: {c.calls:,}" for c in usage.callers])),
            )
            for usage in report.names
        ],
    )
    calls = [
        (markdown_text(t.name), f"{t.calls:,}", markdown_text(_list_clients(t.clients))) for t in report.tools
    ]
    lines += _format_table(("Current name", "Calls", "Clients"), calls)
    keys = [
        (markdown_text(c.old), markdown_text(c.new + _describe_fixed_arguments(c))) for c in report.key_map
    ]
    return "\n".join([*lines, *_format_table(("Old key", "New key"), keys)])


def describe_verdict(usage: DeprecatedUsage) -> str:
    """Words a verdict with its reason."""
    return f"{usage.verdict.replace('-', ' ')} ({usage.reason})"


def describe_caller(caller: CallerUsage) -> str:
    """Names a caller with its client program."""
    client = caller.client or "an unnamed client"
    return f"{caller.caller} ({client})" if caller.caller else client


def build_reminder(report: UsageReport, labels: Sequence[str]) -> JsonObject | None:
    """Builds the reminder for the integrator with these labels. Returns None if it used no old name."""
    names = []
    for usage in report.names:
        calls = sum(caller.calls for caller in usage.callers if caller.caller in labels)
        if calls:
            name: JsonObject = {
                "kind": usage.kind,
                "name": usage.name,
                "replacement": usage.replacement,
                "sunset": str(usage.sunset) if usage.sunset else None,
                "retired": usage.retired,
                "calls": calls,
            }
            if usage.conversion:
                name["conversion"] = usage.conversion
            names.append(name)
    if not names:
        return None
    message = {"type": "mcp.server.old_names_in_use", "format": 1, "server": report.server}
    return {**message, "since": str(report.first_day), "names": names}


def reminder_as_text(message: JsonObject) -> str:
    """Renders a reminder as plain text."""
    lines = [f"You still call old names of {message['server']} (counted since {message['since']}):"]
    for name in message["names"]:
        advice = []
        if name["retired"]:
            advice.append("it has ended")
        elif name["sunset"]:
            advice.append(f"it ends on {name['sunset']}")
        if name["replacement"]:
            advice.append(f"use {name['replacement']}")
        if name.get("conversion"):
            advice.append(name["conversion"])
        line = f"- {name['name']} ({name['calls']:,})"
        lines.append(f"{line}: {'; '.join(advice)}" if advice else line)
    return "\n".join(map(printable, lines))


def reminder_for_slack(message: JsonObject) -> JsonObject:
    """Renders a reminder as a Slack message."""
    lines = reminder_as_text(message).splitlines()
    return build_slack_message(lines[0], [lines], "There are more.")


def _format_heading(report: UsageReport) -> str:
    return f"{report.server}: calls from {report.first_day} to {report.last_day}, in {report.source}"


def _format_title(usage: DeprecatedUsage) -> str:
    title = f"prompt {usage.name}" if usage.kind == "prompt" else usage.name
    if usage.replacement:
        title += f" → {usage.replacement}"
    if usage.conversion:
        title += f" ({usage.conversion})"
    if usage.retired:
        title += ", retired"
    elif usage.sunset:
        title += f", sunset {usage.sunset}"
    return title


def _draw_trend(daily: Sequence[int | None]) -> str:
    """Draws the daily calls as a row of bars. In a long period, one bar stands for several days."""
    days_per_bar = math.ceil(len(daily) / _MAX_BARS)
    totals: list[int | None] = []
    for start in range(0, len(daily), days_per_bar):
        counted = [calls for calls in daily[start : start + days_per_bar] if calls is not None]
        totals.append(sum(counted) if counted else None)
    highest = max(filter(None, totals), default=1)
    return "".join(_draw_bar(total, highest) for total in totals)


def _draw_bar(calls: int | None, highest: int) -> str:
    if calls is None:
        return "·"
    if calls == 0:
        return "_"
    return _BARS[(len(_BARS) * calls - 1) // highest]


def _list_clients(clients: dict[str, int]) -> str:
    return join_names([client or "unnamed" for client in clients], 3)


def _describe_fixed_arguments(change: KeyChange) -> str:
    parts = [f", for calls with {name} = {show_value(value)}" for name, value in (change.when or {}).items()]
    parts += [f", where {name} = {show_value(value)}" for name, value in change.set.items()]
    return "".join(parts)


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield from (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        yield ""
