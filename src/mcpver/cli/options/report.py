"""The flags that choose the format of a report, and where it goes."""

from argparse import ArgumentTypeError

from mcpver.cli.parser import Parser

FORMATS = ("text", "markdown", "html", "json", "sarif", "junit", "github")


def add_report_options(parser: Parser) -> None:
    """Add --format, --write and --verbose."""
    parser.add_format(*FORMATS)
    add = parser.add_argument
    add(
        "--write",
        action="append",
        default=[],
        type=_parse_write_target,
        metavar="FORMAT=FILE",
        help="also write a report here",
    )
    add("-v", "--verbose", action="store_true", help="show every name, witness and edited word")


def add_fail_on(parser: Parser, default: str) -> None:
    """Add --fail-on."""
    help_text = f"what exits 1; default: {default}. Undecided counts as breaking"
    choices = ("breaking", "review", "any", "never")
    parser.add_argument("--fail-on", choices=choices, default=default, help=help_text)


def add_output(parser: Parser) -> None:
    """Add --output."""
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")


def _parse_write_target(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if name not in FORMATS or not path:
        raise ArgumentTypeError(f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}")
    return name, path
