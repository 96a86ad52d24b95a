"""`mcpver proxy`: its flags."""

import re
from argparse import ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from mcpver.app.proxy import ProxyRequest, run_proxy
from mcpver.app.runtime import ServingOptions
from mcpver.app.serving import parse_address
from mcpver.cli.options.serving import add_listener_options, prepare_for_long_run, read_listener
from mcpver.cli.options.source import (
    add_source_options,
    read_optional_source,
    read_source_settings,
)
from mcpver.cli.output import tell
from mcpver.cli.parser import Parser


def configure(parser: Parser) -> None:
    """Declares the command's flags."""
    parser.usage = "%(prog)s [OPTIONS] [SOURCE | -- COMMAND ARGS]"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the server; default: the configured one")
    add = parser.add_argument_group("which names to serve").add_argument
    add("--manifest", type=Path, metavar="FILE", help="the migrations, in place of mcpver.toml")
    add("--pin", metavar="VERSION", help="only that release's names")
    add("--surface", metavar="NAME", help="one customer's names")
    pairs: dict[str, Any] = {"action": "append", "default": [], "type": _parse_pair}
    add(
        "--pin-client",
        **pairs,
        metavar="GLOB=VERSION",
        help="pin legacy sessions by clientInfo NAME[/VERSION]",
    )
    add(
        "--partial", action="store_true", help="serve a pin although some of its tools or parameters are gone"
    )
    add("--server-info", action="store_true", help="add a get_server_info tool")
    add = parser.add_argument_group("over HTTP").add_argument
    add_listener_options(add)
    add("--mount", **pairs, metavar="PATH=NAME", help="also serve a release, or a surface, at this path")
    add("--pass-path", action="append", default=[], metavar="PATH", help="relay this other path as it is")
    add = parser.add_argument_group("counting and recording").add_argument
    add("--usage-db", type=Path, metavar="FILE", help="default: usage.db in your state folder")
    add("--no-usage-db", action="store_true", help="write no counts")
    add("--metrics", metavar="[HOST:]PORT", help="serve the counts to Prometheus")
    add("--caller-header", metavar="NAME", help="label callers by this header")
    add("--caller-key-env", metavar="NAME", help="label callers by a hash of their credential, with this key")
    add("--record", type=Path, metavar="FILE", help="append calls and results, as JSON Lines")
    add(
        "--record-size",
        type=_parse_mebibytes,
        default="100",
        metavar="MIB",
        help="rotate at this size; default: 100",
    )
    add_source_options(parser, "mcpver proxy --config mcpver.toml -- node build/server.js")


def run(arguments: Namespace) -> int:
    """Runs the proxy that the flags describe."""
    request = ProxyRequest(
        source=read_optional_source(arguments.source, arguments),
        settings=read_source_settings(arguments),
        manifest=arguments.manifest,
        serving=ServingOptions(
            pin=arguments.pin,
            surface=arguments.surface,
            client_pins=dict(arguments.pin_client),
            mounts=dict(arguments.mount),
            is_partial=arguments.partial,
            has_info_tool=arguments.server_info,
            usage_db=arguments.usage_db,
            metrics=parse_address(arguments.metrics) if arguments.metrics else None,
            caller_header=arguments.caller_header,
            caller_key_env=arguments.caller_key_env,
            record=arguments.record,
            record_bytes=arguments.record_size,
        ),
        listener=read_listener(arguments),
        passed_paths=arguments.pass_path,
        is_counting=not arguments.no_usage_db,
    )
    prepare_for_long_run()
    run_proxy(request, tell)
    return 0


def _parse_pair(text: str) -> tuple[str, str]:
    left, _, right = text.rpartition("=")
    if not (left and right):
        raise ArgumentTypeError("write it with an equals sign, as in /mcp/v1=1.0.0 or 'cursor*=1.0.0'")
    return left, right


def _parse_mebibytes(text: str) -> int:
    if not re.fullmatch(r"\d{0,7}\.?\d{1,7}", text) or not float(text):
        raise ArgumentTypeError("give a number of MiB, above 0")
    return int(float(text) * 2**20)
