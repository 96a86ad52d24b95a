"""The flags that say where the counts of calls are."""

from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from mcpver.app.usage import UsageQuery
from mcpver.cli.options.source import read_source_settings
from mcpver.cli.parser import Parser
from mcpver.config.tables import MAX_QUIET_DAYS


def add_usage_options(parser: Parser) -> None:
    """Declares the flags that choose the counts and the period."""
    add = parser.add_argument_group("the counts of calls").add_argument
    add("--usage-db", type=Path, metavar="FILE", help="default: usage.db in your state folder")
    add("--prometheus", metavar="URL", help="read a fleet's counts; --header and --bearer-env go to it")
    add("--days", type=_parse_days, metavar="N", help="how long a name must have gone unused; default: 30")


def read_usage_query(arguments: Namespace) -> UsageQuery:
    """Builds the query that those flags describe."""
    settings = read_source_settings(arguments)
    return UsageQuery(
        db=arguments.usage_db,
        prometheus=arguments.prometheus,
        days=arguments.days,
        headers=settings.headers,
        timeout=settings.timeout,
    )


def _parse_days(text: str) -> int:
    if not (text.isdecimal() and len(text) < 6 and 0 < int(text) <= MAX_QUIET_DAYS):
        raise ArgumentTypeError(f"give a number of days, from 1 to {MAX_QUIET_DAYS}")
    return int(text)
