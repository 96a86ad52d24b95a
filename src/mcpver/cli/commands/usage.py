"""`mcpver usage`: its flags, and printing its report."""

from argparse import Namespace
from pathlib import Path

from mcpver.app.project import project_flags
from mcpver.app.usage import label_credential, report_project_usage, report_usage
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import emit, say
from mcpver.cli.parser import Parser
from mcpver.config.manifest_file import read_manifest
from mcpver.render.json_report import to_json
from mcpver.usage.report import usage_as_json, usage_as_markdown, usage_as_text


def configure(parser: Parser) -> None:
    """Declares the command's flags."""
    parser.add_format("text", "markdown", "json")
    add = parser.add_argument
    add("--manifest", type=Path, metavar="FILE", help="the migrations, in place of mcpver.toml")
    add("--label-of", metavar="NAME", help="only print the label of the credential in this variable")
    add("--caller-key-env", metavar="NAME", help="with --label-of; default: usage.caller_key_env")
    add_usage_options(parser)
    add_project_options(parser, "mcpver usage --prometheus http://prometheus:9090")


def run(arguments: Namespace) -> int:
    """Prints the usage report, or the label of one credential."""
    if arguments.label_of:
        key_env = arguments.caller_key_env or open_project(arguments).config.usage.caller_key_env
        say(label_credential(arguments.label_of, key_env))
        return 0
    if arguments.manifest:
        report, flags = report_usage(read_manifest(arguments.manifest), read_usage_query(arguments)), ""
    else:
        project = open_project(arguments)
        report, flags = report_project_usage(project, read_usage_query(arguments)), project_flags(project)
    if arguments.format == "text":
        emit(usage_as_text(report, flags))
    elif arguments.format == "json":
        emit(to_json(usage_as_json(report)))
    else:
        emit(usage_as_markdown(report))
    return 0
