"""The examples in the docs run, and print what the docs say."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.running import ROOT, installed

from mcpver.cli.dispatch import build_parser

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
NODE_GUIDE = ROOT / "docs/guides/node.md"
NODE_EXAMPLE = ROOT / "examples/parcels-ts"


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def prose_of(page):
    """Return the page's text without its code blocks."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def links_in(page):
    """Return the file and the anchor of each link that stays within the repository."""
    links = []
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = target.partition("#")
        file = (page.parent / path).resolve() if path else page
        links.append((file, anchor))
    return links


def anchors_in(page):
    """Return the anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name
    )


@pytest.fixture
def _in_the_example(page, tmp_path, monkeypatch):
    if page == NODE_GUIDE:
        shutil.copytree(NODE_EXAMPLE, tmp_path, dirs_exist_ok=True)
        (tmp_path / "node_modules").symlink_to(installed("node/node_modules"))
        monkeypatch.setenv("npm_config_update_notifier", "false")
    else:
        shutil.copytree(ROOT / "examples/parcels", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pages_with("console")
@pytest.mark.usefixtures("_in_the_example")
@pytest.mark.slow
def test_console_sessions(page, monkeypatch):
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        for assignment in command.split()[1:] if command.startswith("export ") else ():
            monkeypatch.setenv(*assignment.split("="))
        result = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        assert doctest.OutputChecker().check_output(expected, result.stdout, doctest.ELLIPSIS), (
            f"$ {command}\n{result.stdout}"
        )


@pages_with("pycon")
@pytest.mark.usefixtures("_in_the_example")
def test_python_sessions(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


def test_the_node_guide_quotes_its_example():
    [quoted] = blocks(NODE_GUIDE, "ts")
    source = (NODE_EXAMPLE / "serve.ts").read_text(encoding="utf-8")
    assert set(quoted.splitlines()) <= {line.strip() for line in source.splitlines()}


@pages_with("sh")
def test_other_commands_use_only_flags_and_scripts_that_exist(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, first, *rest = shlex.split(line, comments=True)
        if program == "mcpver":
            build_parser(first).parse_with_command(rest)
        elif program.startswith("python"):
            assert (ROOT / first).is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links_in(page):
        assert file.exists(), file
        if anchor:
            assert anchor in anchors_in(file), f"{file.name} has no heading for #{anchor}"


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links_in(ROOT / "README.md")}
    assert set((ROOT / "docs").rglob("*.md")) <= linked
