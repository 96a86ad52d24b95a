"""A mistake in a file is named with its line, and a merge conflict as what it is."""

import tomllib

import pytest
from helpers.project import GET, QUOTE, Project
from helpers.running import assert_refused, write

from mcpver import McpverError
from mcpver.config.manifest_file import read_manifest
from mcpver.config.reading import parse_config
from mcpver.smoke.prompts_file import read_prompts
from mcpver.support.toml_lines import find_toml_line

START = 'format = 1\n[server]\nname = "parcels"\n'
MISTAKES = {
    "in command": 'command = ["node", "app.timeout.js", "--x,timeout=3"]\ntimeout = "long" # here',
    "after a hash in a string": 'command = ["a#b"]\nenv = { A = "#", B = 2 } # here',
    "in a comment": '# was: {timeout = 3}\ntimeout = "long" # here',
    "in a long string": 'command = ["""\ntimeout = 3\n[policy]\n"""]\ntimeout = "long" # here',
    "in an inline table": 'env = { timeout = "3" }\ntimeout = "long" # here',
    "an item of a list": 'command = [\n  "node",\n  3, # here\n]',
    "one key of a map": '[server.env]\nA = "a"\nB = 2 # here\nC = "c"',
    "the second of two surfaces": '[surface.a]\ntools = { x = "y" }\n[surface.b]\ntools = 3 # here',
    "a quoted header": '[[deprecate]]\ntool = "a"\n[["deprecate"]]\ntool = 3 # here',
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("rest", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_its_own_line(rest, line_end):
    text = START + rest
    line = text[: text.index("# here")].count("\n") + 1
    with pytest.raises(McpverError, match=f"^mcpver.toml:{line}: (server|surface|deprecate)"):
        parse_config("mcpver.toml", text.replace("\n", line_end))


def test_every_form_of_toml_has_its_line():
    text = """a.b = 1979-05-27 07:32:00.5Z
"c.d" = 'x]' # [e]
f = [[1.5, 2], [
  { g = "\\"" }, { g = '''
''''' },
]]
[[h]]
[[h.i]]
[[h]]
[[h.i]]
j = -inf
[k.l]
[k]
"""
    assert tomllib.loads(text)["h"][1]["i"][0]["j"] < 0
    lines = {("a", "b"): 1, ("c.d",): 2, ("f", 1, 1, "g"): 4, ("h", 1, "i", 0, "j"): 11, ("k",): 13}
    lines |= {("h", 1, "missing"): 9, ("e",): 1}
    assert {place: find_toml_line(text, place) for place in lines} == lines


def put_conflict(path, line):
    """Give the line two versions, as git does."""
    lines = path.read_text().splitlines()
    own = lines[line - 1]
    lines[line - 1 : line] = ["<<<<<<< HEAD", own, "=======", own, ">>>>>>> other"]
    path.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("mcpver.toml", "mcpver.toml:2: unresolved merge conflict"),
        ("tools.json", "merge conflict at line 2"),
        ("contracts/1.0.0.json", "merge conflict at line 2"),
        ("contracts/approvals/*.json", "merge conflict"),
    ],
)
def test_a_merge_conflict_in_a_project(pattern, words, tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    (tmp_path / "tools.json").write_text('{\n"tools": [{"name": "a", "inputSchema": {"type": "object"}}]\n}')
    project.ok("approve", "--all", "--reason", "Unused")
    path = next(tmp_path.glob(pattern))
    put_conflict(path, 2)
    assert_refused(project.run("check"), path.name, words)


def test_a_merge_conflict_in_a_prompts_file_or_a_manifest(tmp_path):
    for read, text in ((read_prompts, '[[case]]\nprompt = "Hi"'), (read_manifest, '{\n"format": 1\n}')):
        (path := tmp_path / "file").write_text(text)
        put_conflict(path, 2)
        with pytest.raises(McpverError, match=r"file:2: unresolved merge conflict|merge conflict at line 2"):
            read(path)


def test_a_merge_conflict_in_a_clients_settings(tmp_path):
    write(tmp_path / "old.json", [GET, QUOTE])
    write(tmp_path / "new.json", [GET])
    (tmp_path / ".claude").mkdir()
    (path := tmp_path / ".claude/settings.json").write_text(
        '{\n"permissions": {"deny": ["mcp__p__quote"]}\n}'
    )
    put_conflict(path, 2)
    result = Project(tmp_path).run("audit", ".", "--server", "p", "--from", "old.json", "--to", "new.json")
    assert result.returncode == 2
    assert "settings.json:2: it has an unresolved merge conflict" in result.stdout + result.stderr


def test_markers_and_headers_inside_a_prompt_are_only_text(tmp_path):
    prompt = "Resolve:\n<<<<<<< HEAD\n[[case]]\n>>>>>>> other"
    (path := tmp_path / "prompts.toml").write_text(
        f'[[case]]\nprompt = """{prompt}"""\ntool = "a"\n[[case]]\nprompt = "Hi"\ntool = false\n'
    )
    assert [(case.prompt, case.line) for case in read_prompts(path).cases] == [(prompt, 1), ("Hi", 7)]
