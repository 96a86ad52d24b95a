"""mcpver smoke"""

from argparse import Namespace
from pathlib import Path

from mcpver.app.project_search import has_project
from mcpver.app.smoke import (
    read_checked_prompts,
    read_project_sides,
    read_source_sides,
    require_finished,
    run_smoke,
    write_draft,
)
from mcpver.app.smoke_request import (
    SmokeOverrides,
    apply_overrides,
    open_project_for_sources,
    read_smoke_config,
)
from mcpver.cli.options.project import add_project_options, open_project, parse_source_pair
from mcpver.cli.options.report import add_fail_on, add_report_options
from mcpver.cli.options.source import read_last_source, read_source_settings
from mcpver.cli.output import say, tell, warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.config.tables import FILE_NAME, SmokeConfig
from mcpver.smoke.report import build_smoke_report
from mcpver.sources.opening import read_source
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Declares the options of the command."""
    usual = SmokeConfig()
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help=f"the prompts; default: {usual.prompts}, beside {FILE_NAME}")
    add("--prompts", metavar="FILE", help="another way to name that file")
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
    """Runs the command, and returns its exit code."""
    if arguments.init:
        return _run_init(arguments)
    pair = parse_source_pair(arguments)
    source_settings = read_source_settings(arguments)
    if not (pair or has_project(source_settings)):
        raise McpverError(
            f"there is no {FILE_NAME} here or above; pass --from OLD --to NEW, or run mcpver init"
        )
    project = open_project_for_sources(*pair, source_settings) if pair else open_project(arguments)
    settings = apply_overrides(read_smoke_config(project), _read_overrides(arguments))
    prompts = read_checked_prompts(settings)
    if pair:
        sides = read_source_sides(*pair, source_settings, project)
    else:
        assert project
        sides = read_project_sides(project)
    warn(sides.warnings)
    # A run with a model takes minutes and costs money, so it tells its progress to a CI log too.
    result = run_smoke(sides.change, prompts, settings, tell, reads_cache=not arguments.refresh)
    code = show_report(
        build_smoke_report(result, sides.labels, arguments.fail_on, verbose=arguments.verbose), arguments
    )
    if not code:
        require_finished(result, settings)
    return code


def _run_init(arguments: Namespace) -> int:
    written = arguments.old or arguments.source or arguments.new
    if not (arguments.old or arguments.new) and has_project(read_source_settings(arguments)):
        project = open_project(arguments)
        path = _read_prompts_path(arguments) or read_smoke_config(project).prompts
        write_draft(Path(path), project.capture)
    else:
        if not (written or arguments.command):
            raise McpverError(f"there is no {FILE_NAME} here or above; name the server with --source SOURCE")
        source = read_last_source(written, arguments)
        path = _read_prompts_path(arguments) or SmokeConfig().prompts
        write_draft(Path(path), lambda: read_source(source, read_source_settings(arguments)))
    say(f"Wrote {path}. Its prompts only repeat the descriptions: rewrite them in a user's words.")
    return 0


def _read_prompts_path(arguments: Namespace) -> str | None:
    if arguments.file and arguments.prompts:
        raise McpverError("the prompts file is named twice; give either FILE or --prompts")
    return arguments.file or arguments.prompts or None


def _read_overrides(arguments: Namespace) -> SmokeOverrides:
    return SmokeOverrides(
        prompts=_read_prompts_path(arguments),
        model=arguments.model,
        base_url=arguments.base_url,
        trials=arguments.trials,
        budget=arguments.budget,
        concurrency=arguments.concurrency,
        call_timeout=arguments.call_timeout,
        embedding_dir=arguments.embedding_dir,
        no_model=arguments.no_model,
    )
