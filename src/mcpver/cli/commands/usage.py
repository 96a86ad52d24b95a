"""mcpver usage"""

import os
from argparse import Namespace
from pathlib import Path

from mcpver.app.releasing.check import project_flags
from mcpver.app.usage import report_project_usage, report_usage
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import emit, say
from mcpver.cli.parser import Parser
from mcpver.config.manifest_file import read_manifest
from mcpver.render.json_report import to_json
from mcpver.support.errors import McpverError
from mcpver.usage.report import usage_as_json, usage_as_markdown, usage_as_text


def configure(parser: Parser) -> None:
    parser.add_format("text", "markdown", "json")
    add = parser.add_argument
    add("--manifest", type=Path, metavar="FILE", help="the migrations, in place of mcpver.toml")
    add("--label-of", metavar="NAME", help="only print the label of the credential in this variable")
    add("--caller-key-env", metavar="NAME", help="with --label-of; default: usage.caller_key_env")
    add_usage_options(parser)
    add_project_options(parser, "mcpver usage --prometheus http://prometheus:9090")


def run(arguments: Namespace) -> int:
    if arguments.label_of:
        say(_label(arguments))
        return 0
    if arguments.manifest:
        report, flags = report_usage(read_manifest(arguments.manifest), read_usage_query(arguments)), ""
    else:
        project = open_project(arguments)
        report, flags = report_project_usage(project, read_usage_query(arguments)), project_flags(project)
    if arguments.format == "text":
        emit(usage_as_text(report, flags))
    else:
        emit(to_json(usage_as_json(report)) if arguments.format == "json" else usage_as_markdown(report))
    return 0


def _label(arguments: Namespace) -> str:
    from mcpver.app.runtime import build_labeller

    key_env = arguments.caller_key_env or open_project(arguments).config.usage.caller_key_env
    if not key_env:
        raise McpverError("callers are not hashed; set usage.caller_key_env, or pass --caller-key-env")
    if not os.environ.get(arguments.label_of):
        raise McpverError("--label-of names a variable that is not set; export the credential first")
    return build_labeller(None, key_env).hashed(os.environ[arguments.label_of])
