"""The lines that `init`, `rename` and `convert` print fit the project that they are run in."""

import json
import sys

import pytest
from helpers.build import INTEGER, record, tool
from helpers.project import GET, QUOTE, TRACK
from helpers.project import Project as Folder
from helpers.running import assert_refused, scripted, write

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import describe_setup
from mcpver.cli.main import main

SERVER = "const transport = new StdioServerTransport();\nawait server.connect(transport);\n"
PYTHON_SERVER = "from mcp.server.fastmcp import FastMCP\n\napp: FastMCP = FastMCP('parcels')\n"
MODULES = {"package.json": {"type": "module"}}
COMPILED = {**MODULES, "tsconfig.json": "{}", "src/index.ts": SERVER, "dist/index.js": SERVER}


def lay_out(folder, files):
    for name, content in files.items():
        path = write(folder / name, content)
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")


@pytest.fixture
def wiring_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def find(command, files, keys=""):
        config = f'format = 1\n[server]\nname = "parcels"\ncommand = {json.dumps(command.split())}\n{keys}'
        lay_out(tmp_path, {"mcpver.toml": config, **files})
        return find_wiring(Project(ProjectOptions()))

    return find


def importing(path):
    return f'import {{ withMigrations }} from "{path}";'


@pytest.mark.parametrize(
    ("command", "files", "entry", "shim", "import_line"),
    [
        ("node dist/index.js", COMPILED, "src/index.ts", "src/mcpver-shim.ts", importing("./mcpver-shim.js")),
        ("npm start", COMPILED, "src/index.ts", "src/mcpver-shim.ts", importing("./mcpver-shim.js")),
        (
            "node lib/index.js",
            {"tsconfig.json": "{}", "index.ts": SERVER, "lib/index.js": SERVER},
            "index.ts",
            "mcpver-shim.ts",
            importing("./mcpver-shim.js"),
        ),
        (
            "node dist/cli.js",
            {
                "dist/cli.js": SERVER,
                "src/cli.ts": "run();",
                "src/a.test.ts": SERVER,
                "src/client.ts": "client.connect(new StdioClientTransport());",
                "src/io/stdio.ts": f'import {{ server }} from "../server";\n{SERVER}',
            },
            "src/io/stdio.ts",
            "src/io/mcpver-shim.ts",
            importing("./mcpver-shim"),
        ),
        (
            "node server.ts",
            {"server.ts": SERVER},
            "server.ts",
            "mcpver-shim.ts",
            importing("./mcpver-shim.ts"),
        ),
        (
            "node dist/a.mjs",
            {"a.mts": SERVER, "dist/a.mjs": SERVER},
            "a.mts",
            "mcpver-shim.mts",
            importing("./mcpver-shim.mjs"),
        ),
        ("node a.js", {**MODULES, "a.js": SERVER}, "a.js", "mcpver-shim.js", importing("./mcpver-shim.js")),
        (
            "node a.js",
            {"package.json": '\ufeff{"type": "module"}\r\n', "a.js": SERVER},
            "a.js",
            "mcpver-shim.js",
            importing("./mcpver-shim.js"),
        ),
        ("node a.mjs", {"a.mjs": "serve();"}, "a.mjs", "mcpver-shim.mjs", importing("./mcpver-shim.mjs")),
        (
            "node a.js",
            {"package.json": "{ broken", "a.js": SERVER},
            "a.js",
            "mcpver-shim.cjs",
            'const { withMigrations } = require("./mcpver-shim.cjs");',
        ),
        (
            "node packages/b/dist/index.js",
            {f"packages/{name}/{file}": text for name in "ab" for file, text in COMPILED.items()},
            "packages/b/src/index.ts",
            "packages/b/src/mcpver-shim.ts",
            importing("./mcpver-shim.js"),
        ),
    ],
)
def test_the_shim_fits_the_project(wiring_of, command, files, entry, shim, import_line):
    wiring = wiring_of(command, files)
    assert (wiring.entry_name, wiring.file) == (entry, shim)
    assert (wiring.import_line, wiring.packaging) == (import_line, "")


@pytest.mark.parametrize(
    ("code", "call"),
    [
        (
            "  await this.mcp.connect(new StdioServerTransport());\r\n",
            "await this.mcp.connect(withMigrations(new StdioServerTransport()));",
        ),
        (f"await db.connect(url);\n{SERVER}", "await server.connect(withMigrations(transport));"),
        ("serveStdio(() => build());", "return withMigrations(server);"),
    ],
)
def test_the_call_is_the_servers_own_line(wiring_of, code, call):
    assert wiring_of("node a.mjs", {"a.mjs": code}).call_line == call


@pytest.mark.parametrize(
    ("script", "package", "missing"),
    [
        ("a.js", {"files": ["a.js"]}, "mcpver-shim.js"),
        ("a.js", {"files": ["*.js"]}, None),
        ("dist/index.js", {"files": ["./dist/"]}, None),
        ("dist/index.js", {"files": ["dist/**/*.js"]}, None),
        ("dist/index.js", {"files": ["dist/index.js"]}, "dist/mcpver-shim.js"),
        ("dist/index.js", {"files": ["dist/index.js"], "scripts": {"build": "tsup"}}, None),
    ],
)
def test_a_package_that_would_leave_the_shim_out_is_told(wiring_of, script, package, missing):
    files = {"a.js": SERVER} if script == "a.js" else COMPILED
    wiring = wiring_of(f"node {script}", files | {"package.json": {"type": "module", **package}})
    assert wiring.packaging == (f'In package.json, add "{missing}" to "files".' if missing else "")


def test_the_import_leads_to_the_configured_shim_which_is_no_proof_of_its_own_use(wiring_of):
    shim = {"src/made/old.ts": SERVER.replace("(transport)", "(withMigrations(transport))")}
    wiring = wiring_of("node dist/index.js", COMPILED | shim, 'shim = "src/made/old.ts"')
    assert (wiring.import_line, wiring.has_key, wiring.has_code) == (importing("./made/old.js"), True, False)


def test_a_python_server_gets_the_middleware(wiring_of):
    wiring = wiring_of("uv run parcels", {"src/parcels/app.py": PYTHON_SERVER, "package.json": {}})
    assert describe_setup(wiring) == (
        "run `mcpver manifest -o src/parcels/mcpver-manifest.json`, and in src/parcels/app.py, "
        'add `import mcpver` and call this before the server runs: `mcpver.install(app, "mcpver-manifest.json")`'
    )


@pytest.mark.parametrize("command", ["go run .", "node node_modules/other/index.js"])
def test_any_other_server_gets_no_lines(wiring_of, command):
    files = {**MODULES, "eslint.config.js": "", "node_modules/other/index.js": SERVER}
    assert wiring_of(command, files) is None


def test_the_lines_are_printed_when_they_are_first_needed(tmp_path):
    project = Folder(tmp_path)
    lay_out(tmp_path, COMPILED)
    project.serve(GET, QUOTE)
    steps = (
        "  1. Write src/mcpver-shim.ts: mcpver shim\n"
        "  2. In src/index.ts, add the import, and wrap the transport:\n"
        '       import { withMigrations } from "./mcpver-shim.js";\n'
        "       await server.connect(withMigrations(transport));\n"
    )
    assert steps in project.ok("init", "tools.json", "--version", "1.0.0")
    project.serve(TRACK, QUOTE)
    config = project.config.read_text()
    for words in (
        ["rename", "--detected", "--mode", "forward"],
        ["rename", "get_parcel", "track_parcel", "--map", "id=parcel_id", "--mode", "listed"],
        ["convert", "quote.weight", "--values", "light=1"],
    ):
        project.config.write_text(config)
        assert steps in project.ok(*words)
    assert "shim" not in project.ok("rename", "--detected", "--mode", "forward")
    project.config.write_text(config)
    assert "shim" not in project.ok("rename", "--detected", "--mode", "error")


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_first_shim_needs_no_edit_of_the_config(tmp_path, start, ending):
    project = Folder.started(tmp_path, GET)
    lay_out(tmp_path, COMPILED)
    text = start + (project.config.read_text() + "\n[lint]\ndisable = []\n").replace("\n", ending)
    project.config.write_bytes(text.encode())
    result = project.run("shim")
    assert (result.returncode, importing("./mcpver-shim.js") in result.stderr) == (0, True)
    added = f'{ending}[server]{ending}shim = "src/mcpver-shim.ts"'
    assert project.config.read_bytes() == text.replace(f"{ending}[server]", added).encode()
    assert project.blocking() == []


def test_no_shim_is_added_to_a_config_that_cannot_be_edited(tmp_path):
    project = Folder.started(tmp_path, GET)
    text = 'server = { name = "parcels", source = "tools.json" }\n'
    lay_out(tmp_path, COMPILED | {"mcpver.toml": text})
    assert_refused(project.run("shim"), "by hand")
    assert (project.config.read_text(), (tmp_path / "src/mcpver-shim.ts").exists()) == (text, False)


def test_a_server_with_the_middleware_is_not_sent_to_the_proxy(tmp_path, monkeypatch, capsys):
    project = Folder.started(tmp_path, GET)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert (main(["manifest", "-o", "m.json"]), "mcpver proxy" in capsys.readouterr().err) == (0, True)
    project.set('server.manifest = "m.json"')
    assert (main(["manifest", "-o", "m.json"]), "mcpver proxy" in capsys.readouterr().err) == (0, False)


@pytest.mark.parametrize(
    ("code", "path"),
    [("", "src/mcpver-manifest.json"), ('mcpver.install(app, "data/m.json")', "src/data/m.json")],
)
def test_the_first_manifest_of_the_middleware_needs_no_edit_of_the_config(tmp_path, code, path):
    project = Folder.started(tmp_path, GET)
    lay_out(tmp_path, {"src/app.py": PYTHON_SERVER + code})
    config = project.config.read_text()
    project.ok("manifest", "-o", "for-a-proxy.json")
    assert project.config.read_text() == config
    result = project.run("manifest", "-o", path)
    assert (result.returncode, "mcpver.install(app" in result.stderr) == (0, not code)
    assert project.config.read_text() == config.replace("\n[server]\n", f'\n[server]\nmanifest = "{path}"\n')
    assert project.blocking() == []


def test_a_server_at_a_url_is_deployed_and_not_built(tmp_path):
    project = Folder.started(tmp_path, GET)
    project.config.write_text(
        '[server]\nname = "parcels"\nurl = "http://127.0.0.1/mcp"\nmanifest = "m.json"\n'
    )
    project.serve(GET, QUOTE)
    assert "Deploy the server again" in project.ok("release", "--source", "tools.json")


def test_a_new_unit_is_offered_its_conversion_before_the_rename_is_declared(tmp_path):
    text = "Search the orders of a customer."
    project = Folder.started(tmp_path, tool("search_orders", text, record(timeout_seconds=INTEGER)))
    project.serve(tool("find_orders", text, record(timeout_ms=INTEGER)))
    report = project.run("check").stdout
    command = "convert search_orders.timeout_seconds --to timeout_ms --scale 1000"
    assert f"to resolve: mcpver {command}" in report
    project.ok("rename", "--detected", "--mode", "forward")
    project.ok(*command.split())
    assert project.blocking() == []


def test_the_notes_put_a_new_parameter_under_the_new_name_of_its_tool(tmp_path):
    project = Folder.started(tmp_path, tool("get", "Get.", record(seconds=INTEGER)))
    project.serve(tool("read", "Get.", record(millis=INTEGER)))
    project.ok("rename", "get", "read", "--mode", "forward")
    project.ok("convert", "get.seconds", "--to", "millis", "--scale", "1000")
    project.ok("release")
    assert "| `get.seconds` | `read.millis` |" in project.ok("notes")


def test_each_change_to_the_migrations_rewrites_the_shim(tmp_path):
    project = Folder.started(tmp_path, GET, QUOTE)
    project.set('server.shim = "shim.mjs"')
    project.serve(TRACK, QUOTE)
    for words in (
        ["rename", "--detected", "--mode", "error"],
        ["deprecate", "quote"],
        ["retire", "quote", "--force"],
    ):
        assert "Wrote shim.mjs again" in project.ok(*words)
        written = (tmp_path / "shim.mjs").read_text()
        project.ok("shim")
        assert (tmp_path / "shim.mjs").read_text() == written
    assert "get_parcel" in written


def test_each_change_to_the_migrations_rewrites_the_manifest(tmp_path):
    project = Folder.started(tmp_path, GET, QUOTE)
    project.set('server.manifest = "m.json"')
    project.serve(TRACK, QUOTE)
    for words in (
        ["rename", "--detected", "--mode", "forward"],
        ["convert", "quote.weight", "--values", "light=1"],
        ["deprecate", "quote"],
        ["retire", "quote", "--force"],
    ):
        assert "Wrote m.json again" in project.ok(*words)
        assert json.loads((tmp_path / "m.json").read_text()) == json.loads(project.ok("manifest"))


def test_a_declaration_stands_even_if_the_shim_cannot_be_written(tmp_path):
    project = Folder.started(tmp_path, GET, QUOTE)
    project.set('server.shim = "shim.mjs"')
    lay_out(tmp_path, {"shim.mjs": SERVER})
    result = project.run("deprecate", "quote")
    assert (result.returncode, "the shim is now out of date; run mcpver shim" in result.stderr) == (0, True)
    assert ("[[deprecate]]" in project.config.read_text(), (tmp_path / "shim.mjs").read_text()) == (
        True,
        SERVER,
    )


def test_a_server_that_runs_only_behind_the_proxy_gets_no_lines(tmp_path):
    project = Folder.started(tmp_path, GET, QUOTE)
    project.set("server.behind_proxy = true")
    lay_out(tmp_path, COMPILED)
    assert "shim" not in project.ok("rename", "get_parcel", "track_parcel", "--mode", "forward")


def test_a_shim_is_written_although_the_server_cannot_start_without_it(tmp_path):
    project, shim = Folder(tmp_path), tmp_path / "shim.mjs"
    server = f"import {{ spawn }} from 'node:child_process';\nspawn({json.dumps(sys.executable)}, "
    server += f"{json.dumps(scripted(tools=[GET])[1:])}, {{ stdio: 'inherit' }});\n"
    lay_out(tmp_path, {"server.mjs": server})
    project.ok("init", "--version", "1.0.0", "--", "node", "server.mjs")
    project.set('server.shim = "shim.mjs"')
    lay_out(tmp_path, {"server.mjs": f"{importing('./shim.mjs')}\n{server}"})
    project.ok("shim")
    written = shim.read_text()
    assert "get_parcel" in written

    conflicted = f"{written}<<<<<<< ours\n=======\n>>>>>>> theirs\n"
    shim.write_text(conflicted)
    assert_refused(project.run("check"), "shim.mjs has a merge conflict; run mcpver shim")
    project.ok("shim")
    assert shim.read_text() == written

    shim.write_text(conflicted)
    lay_out(tmp_path, {"server.mjs": "process.exit(1);"})
    assert (project.run("shim").returncode, shim.read_text()) == (2, conflicted)
    shim.unlink()
    assert (project.run("shim").returncode, shim.exists()) == (2, False)


def test_a_rename_that_is_not_built_yet_says_so(tmp_path):
    project = Folder.started(tmp_path, GET)
    project.ok("rename", "get_parcel", "track_parcel")
    [finding] = project.blocking()
    assert "build the server again" in finding["remedy"]
