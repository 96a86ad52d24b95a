"""mcpver smoke"""

from argparse import Namespace
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.smoke import (
    read_project_sides,
    read_smoke_config,
    read_source_sides,
    require_finished,
    resolve_endpoint,
    run_smoke,
    write_draft,
)
from mcpver.cli.options.project import add_project_options, open_project, parse_source_pair
from mcpver.cli.options.report import add_fail_on, add_report_options, show_report
from mcpver.cli.options.source import announce_installs, read_last_source, read_source_settings
from mcpver.cli.output import progress, say, tell, warn
from mcpver.cli.parser import Parser
from mcpver.config.tables import FILE_NAME, SmokeConfig
from mcpver.smoke.prompts_file import read_prompts
from mcpver.smoke.report import build_smoke_report
from mcpver.sources.opening import read_source
from mcpver.storage.files import find_nearest_file
from mcpver.support.errors import McpverError

_MODEL_FLAGS = ("base_url", "trials", "budget", "concurrency", "call_timeout")


def configure(parser: Parser) -> None:
    usual = SmokeConfig()
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help=f"the prompts; default: {usual.prompts}, beside {FILE_NAME}")
    add("--prompts", metavar="FILE", help="the same")
    add("--init", action="store_true", help="draft that file from the server's tools")
    add("--from", dest="old", metavar="OLD", help="with --to: two SOURCEs, in place of a project")
    add("--to", dest="new", metavar="NEW")
    add_fail_on(parser, "review")
    add_report_options(parser)

    add = parser.add_argument_group("with a chat model; needs the llm extra").add_argument
    add("--model", metavar="PROVIDER:NAME", help="of openai, anthropic, gemini, ollama or compatible")
    add("--base-url", metavar="URL", help="default: the provider's own")
    add(
        "--trials", type=int, metavar="N", help=f"the most for a prompt on each side; default: {usual.trials}"
    )
    add("--budget", type=int, metavar="CALLS", help=f"the most for the run; default: {usual.budget}")
    add("--concurrency", type=int, metavar="N", help=f"calls at once; default: {usual.concurrency}")
    add("--call-timeout", type=float, metavar="SECONDS", help=f"for each call; default: {usual.call_timeout}")
    add("--refresh", action="store_true", help="ask about the baseline again, although it is cached")

    add = parser.add_argument_group("without one: routing drift only; needs the embed extra").add_argument
    add("--no-model", action="store_true", help=f"although {FILE_NAME} names one")
    add("--embedding-dir", metavar="FOLDER", help="a local embedding model, in place of the download")
    add_project_options(
        parser, "mcpver smoke --from v1.json --to 'cmd:python server.py' --model ollama:qwen3"
    )


def run(arguments: Namespace) -> int:
    if arguments.init:
        return _draft(arguments)
    pair = parse_source_pair(arguments)
    if pair and (arguments.baseline or arguments.source):
        raise McpverError("--baseline and --source are for a project; leave them out, or --from and --to")
    if not (pair or _is_in_a_project(arguments)):
        raise McpverError(
            f"there is no {FILE_NAME} here or above; pass --from OLD --to NEW, or run mcpver init"
        )
    project = _project_of_pair(arguments) if pair else open_project(arguments)
    settings = _with_flags(read_smoke_config(project), arguments)
    # What is wrong with the file or the flags is said before any server starts.
    prompts = read_prompts(Path(settings.prompts))
    resolve_endpoint(settings)
    if pair:
        announce_installs(*pair)
        sides = read_source_sides(*pair, read_source_settings(arguments), project)
    else:
        assert project
        sides = read_project_sides(project)
    warn(sides.warnings)
    # A run that takes minutes and costs money shows its progress in a CI log too.
    told = tell if settings.model else progress
    result = run_smoke(sides.change, prompts, settings, told, reads_cache=not arguments.refresh)
    code = show_report(
        build_smoke_report(result, sides.labels, arguments.fail_on, verbose=arguments.verbose), arguments
    )
    if not code:
        require_finished(result, settings)
    return code


def _draft(arguments: Namespace) -> int:
    written = arguments.old or arguments.source or arguments.new
    if not (arguments.old or arguments.new) and _is_in_a_project(arguments):
        project = open_project(arguments)
        path = _prompts_flag(arguments) or read_smoke_config(project).prompts
        write_draft(Path(path), project.capture)
    else:
        if not (written or arguments.command):
            raise McpverError(f"there is no {FILE_NAME} here or above; name the server with --source SOURCE")
        source = read_last_source(written, arguments)
        announce_installs(source)
        path = _prompts_flag(arguments) or SmokeConfig().prompts
        write_draft(Path(path), lambda: read_source(source, read_source_settings(arguments)))
    say(f"Wrote {path}. Its prompts only repeat the descriptions: rewrite them in a user's words.")
    return 0


def _is_in_a_project(arguments: Namespace) -> bool:
    return bool(arguments.config or find_nearest_file(FILE_NAME))


def _project_of_pair(arguments: Namespace) -> Project | None:
    """Two sources need not be those of the project that happens to be here."""
    names_a_release = any(text.startswith("release:") for text in (arguments.old, arguments.new or ""))
    return (
        Project(ProjectOptions(read_source_settings(arguments)))
        if arguments.config or names_a_release
        else None
    )


def _prompts_flag(arguments: Namespace) -> str | None:
    if arguments.file and arguments.prompts:
        raise McpverError("the prompts file is named twice; give either FILE or --prompts")
    return str(arguments.file or arguments.prompts or "") or None


def _with_flags(table: SmokeConfig, arguments: Namespace) -> SmokeConfig:
    values = asdict(table)
    if arguments.no_model or arguments.embedding_dir:
        if arguments.model:
            raise McpverError(
                "--no-model and --embedding-dir ask for no chat model; leave them out, or --model"
            )
        values |= {"model": None, "base_url": None}
    elif (
        arguments.model and table.model and arguments.model.partition(":")[0] != table.model.partition(":")[0]
    ):
        # One provider's key must not reach the URL that was configured for another.
        values["base_url"] = None
    flags = {key: getattr(arguments, key) for key in ("model", "embedding_dir", *_MODEL_FLAGS)}
    given = {key: value for key, value in flags.items() if value is not None}
    values |= {**given, "prompts": _prompts_flag(arguments) or table.prompts}
    if not values["model"] and (unused := [key for key in _MODEL_FLAGS if key in given]):
        raise McpverError(
            f"--{unused[0].replace('_', '-')} is for a chat model; pass --model PROVIDER:NAME too"
        )
    try:
        return msgspec.convert(values, SmokeConfig)
    except msgspec.ValidationError as error:
        wanted, _, key = str(error).replace("`", "").partition(" - at $.")
        bound = wanted.split(" ", 2)[-1]
        raise McpverError(f"--{key.replace('_', '-')} is out of range; give a number {bound}") from None
