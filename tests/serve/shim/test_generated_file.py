"""The file that `mcpver shim` writes: where it goes, and what a repository's own tools make of it."""

import subprocess

import pytest
from helpers.build import NUMBER, STRING, closed, record, tool
from helpers.gating import Gate
from helpers.running import assert_refused, cli, installed, write
from helpers.serving import manifest_of
from helpers.shimmed import SUM, SUM_CONVERSIONS, SUM_RENAME, TOTAL
from msgspec.structs import replace

from mcpver.app.publishing.shim import write_shim
from mcpver.protocol.contract import Contract
from mcpver.protocol.profiles import unite_profiles
from mcpver.release.manifest.builder import encode_manifest
from mcpver.serve.shim.generate import generate_shim
from mcpver.support.errors import McpverError

HOSTILE = "`${x}` ' \" \\ */ /*: T */ \u2028 </script> <!-- \n 😀"
BY_REGION = record(region={"type": "string", "x-mcp-header": "Region"})
EMPTY = manifest_of([TOTAL])
FULL = manifest_of(
    Contract(tools=(SUM, tool("get", HOSTILE, BY_REGION)), prompts=({"name": "hello"},)),
    Contract(tools=(TOTAL, tool("fetch", "", BY_REGION)), prompts=({"name": "greet"},)),
    rename=[
        SUM_RENAME,
        {"from": "get", "to": "fetch", "mode": "listed"},
        {"from": "hello", "to": "greet", "mode": "listed", "kind": "prompt"},
    ],
    convert=SUM_CONVERSIONS,
)
A_TO_B = {"from": "a", "to": "b", "mode": "forward"}
BY_X, BY_Y = record(x=NUMBER), record(y=NUMBER)
ONE_MIGRATION = [
    manifest_of(
        *(
            unite_profiles(Contract(tools=(tool(n),)), {"admin": Contract(tools=(tool(n, "", BY_X),))})
            for n in "ab"
        ),
        rename=[A_TO_B | {"mode": "listed"}],
    ),
    manifest_of([tool("a")], [tool("b")], rename=[A_TO_B]),
    manifest_of([tool("a")], [tool("b")], rename=[A_TO_B | {"mode": "listed"}]),
    manifest_of([tool("b")], rename=[A_TO_B | {"mode": "listed"}]),
    manifest_of([tool("a", "", BY_X)], [tool("b", "", BY_Y)], rename=[A_TO_B | {"params": {"x": "y"}}]),
    manifest_of([tool("a", "", BY_REGION)], [tool("b", "", BY_REGION)], rename=[A_TO_B]),
    manifest_of([tool("a")], [tool("b")], rename=[A_TO_B | {"mode": "listed", "when": {"x": 1}}]),
    *(
        manifest_of([tool("a", outputSchema=old)], [tool("b", outputSchema=BY_X)], rename=[A_TO_B])
        for old in (BY_X, BY_Y, closed(x=NUMBER))
    ),
    manifest_of([tool("a"), tool("b")], deprecate=[{"tool": "a", "replacement": "b"}]),
    manifest_of([tool("a")], deprecate=[{"tool": "a", "retired": True}]),
    manifest_of([tool("a", "", BY_Y)], rename_param=[{"tool": "a", "from": "x", "to": "y"}]),
    manifest_of(
        [tool("a", "", BY_X)], [tool("a", "", BY_X)], convert=[{"tool": "a", "param": "x", "scale": 10}]
    ),
    manifest_of([tool("a")], [tool("a")], convert=[{"tool": "a", "result": "x", "to": "y"}]),
    manifest_of(
        Contract(tools=(), prompts=({"name": "a"},)),
        Contract(tools=(), prompts=({"name": "b"},)),
        rename=[A_TO_B | {"kind": "prompt"}],
    ),
]
USAGE = """
import { withMigrations, type DeprecatedUse } from "./full.js";

class Transport {
  #secret = 1;
  handleRequest(): number {
    return this.#secret;
  }
}
export const uses: DeprecatedUse[] = [];
export const kept: Transport = withMigrations(new Transport(), { onUse: async (use) => uses.push(use) });
// @ts-expect-error The result has the transport's own type, and is not `any`.
kept.handleRequest = withMigrations(new Transport()).missing;
"""
ESLINT_CONFIG = """
import js from "@eslint/js";
import tseslint from "typescript-eslint";

const parserOptions = { projectService: true };
export default [
  { files: ["**/*.{js,mjs,cjs}"], ...js.configs.all },
  ...[js.configs.all, ...tseslint.configs.strictTypeChecked, ...tseslint.configs.stylisticTypeChecked].map(
    (config) => ({ ...config, files: ["**/*.{ts,mts}"] }),
  ),
  { files: ["**/*.{ts,mts}"], languageOptions: { parserOptions } },
];
"""
STRICT_FLAGS = [
    *("strict", "exactOptionalPropertyTypes", "noUncheckedIndexedAccess", "noUnusedLocals"),
    *("noUnusedParameters", "noImplicitReturns", "noImplicitOverride", "noPropertyAccessFromIndexSignature"),
    *("verbatimModuleSyntax", "erasableSyntaxOnly", "declaration", "allowJs", "checkJs", "noEmit"),
]
SHIMS = {"full.ts": FULL, "empty.mts": EMPTY, "module.js": FULL, "none.mjs": EMPTY, "common.cjs": FULL}


@pytest.fixture
def repository(tmp_path):
    for name, manifest in SHIMS.items():
        write_shim(manifest, tmp_path / name)
    (tmp_path / "node_modules").symlink_to(installed("node/node_modules"))
    write(tmp_path / "package.json", {"type": "module"})
    options = {"target": "es2020", "lib": ["es2020"], "module": "nodenext", "types": []}
    options |= dict.fromkeys(STRICT_FLAGS, True)
    write(tmp_path / "tsconfig.json", {"compilerOptions": options, "files": [*SHIMS, "usage.ts"]})
    (tmp_path / "usage.ts").write_text(USAGE)
    return tmp_path


def assert_passes(folder, program, *words):
    command = [installed(f"node/node_modules/.bin/{program}"), *words]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.slow
def test_it_passes_the_strictest_type_check_and_keeps_the_type_of_the_transport(repository):
    assert_passes(repository, "tsc")


@pytest.mark.slow
def test_it_passes_the_type_check_with_any_one_migration(repository):
    """Each gets other optional lines, and a line that is left out must leave no name undefined or unused."""
    for number, manifest in enumerate(ONE_MIGRATION):
        write_shim(manifest, repository / f"one{number}.ts")
    files = [path.name for path in repository.glob("one*.ts")]
    write(repository / "each.json", {"extends": "./tsconfig.json", "files": files})
    assert_passes(repository, "tsc", "--project", "each.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"semi": False, "singleQuote": True, "trailingComma": "none", "printWidth": 120},
        {"useTabs": True, "tabWidth": 4, "bracketSpacing": False, "arrowParens": "avoid", "printWidth": 40},
    ],
)
def test_prettier_leaves_it_alone(repository, options):
    write(repository / ".prettierrc", options)
    assert_passes(repository, "prettier", "--check", *SHIMS)


@pytest.mark.slow
def test_eslint_has_no_warning_with_every_rule(repository):
    (repository / "eslint.config.js").write_text(ESLINT_CONFIG)
    assert_passes(repository, "eslint", "--max-warnings", "0", *SHIMS)


@pytest.mark.slow
def test_eslint_finds_no_unused_directive_with_no_rule(repository):
    (repository / "eslint.config.js").write_text("export default [{}];")
    assert_passes(
        repository, "eslint", "--max-warnings", "0", "--report-unused-disable-directives", "none.mjs"
    )


def test_commonjs_can_be_required_and_imported(tmp_path):
    write_shim(FULL, tmp_path / "shim.cjs")
    script = """
    import("./shim.cjs").then(({ withMigrations }) =>
      console.log(typeof withMigrations, typeof require("./shim.cjs").withMigrations));
    """
    assert subprocess.check_output(["node", "-e", script], cwd=tmp_path, text=True) == "function function\n"


def test_text_from_the_server_is_printable_ascii_in_strings():
    text = generate_shim(FULL, "shim.ts")
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    assert "</script" not in text
    assert "<!--" not in text
    assert all(line.lstrip().startswith('["') for line in text.splitlines() if "${x}" in line)


def test_a_file_has_only_the_parts_that_it_needs():
    renamed = manifest_of([tool("a")], [tool("b")], rename=[{"from": "a", "to": "b", "mode": "listed"}])
    full, plain = generate_shim(FULL, "shim.js"), generate_shim(renamed, "shim.js")
    for name in ("restoreResult", "findHeaderMismatch", "handleCompletion", "handleTask", "convertCall"):
        assert f"function {name}" in full
        assert name not in plain
    assert "// only with" not in full


@pytest.mark.parametrize("mode", ["forward", "listed"])
def test_git_merges_the_renames_of_neighbouring_tools(mode, tmp_path):
    def shim_after(*renamed):
        tools = [tool(f"new_{name}" if name in renamed else name) for name in "abc"]
        renames = [{"from": name, "to": f"new_{name}", "mode": mode} for name in renamed]
        gate = Gate(*map(tool, "abc")).check(tools, {"rename": renames})
        return generate_shim(gate.draft_manifest(), "shim.js")

    for name, text in {"ours": shim_after("a"), "base": shim_after(), "theirs": shim_after("b")}.items():
        (tmp_path / name).write_text(text)
    subprocess.run(["git", "merge-file", "ours", "base", "theirs"], cwd=tmp_path, check=True)
    assert (tmp_path / "ours").read_text() == shim_after("a", "b")


def test_a_rename_converts_no_results_if_the_output_schema_is_open_and_stays():
    def converts_results(old, new):
        tools = [tool("a", outputSchema=old)], [tool("b", outputSchema=new)]
        manifest = manifest_of(*tools, rename=[{"from": "a", "to": "b", "mode": "listed"}])
        return "restoreResult" in generate_shim(manifest, "shim.js")

    assert not converts_results(record(name=STRING), record(name=STRING))
    assert converts_results(record(name=STRING), record(name=STRING, city=STRING))
    assert converts_results(closed(name=STRING), closed(name=STRING))


def test_an_alias_is_never_listed_with_the_schema_of_its_target_for_lack_of_its_own():
    with pytest.raises(McpverError, match="no schema from which to list sum"):
        generate_shim(replace(FULL, history={}), "shim.js")


def test_the_command_writes_the_same_bytes_each_time(tmp_path):
    old = tool("a", outputSchema=closed(**dict.fromkeys("uvwxyz", closed(name=STRING))))
    manifest = manifest_of([old], [tool("b")], rename=[{"from": "a", "to": "b", "mode": "listed"}])
    (tmp_path / "manifest.json").write_bytes(encode_manifest(manifest))
    written = []
    for seed in "12":
        words = ["--manifest", "manifest.json", "-o", "src/shim.ts"]
        result = cli("shim", *words, cwd=tmp_path, env={"PYTHONHASHSEED": seed})
        assert result.returncode == 0, result.stderr
        written.append((tmp_path / "src/shim.ts").read_bytes())
    assert written[0] == written[1]


def test_a_project_names_the_file_in_its_configuration(tmp_path):
    write(tmp_path / "tools.json", {"tools": [TOTAL]})
    config = '[server]\nname = "shop"\nsource = "tools.json"\n'
    (tmp_path / "mcpver.toml").write_text(config)
    assert_refused(cli("shim", cwd=tmp_path), "pass -o FILE", "server.shim")

    (tmp_path / "mcpver.toml").write_text(config + 'shim = "shim.mjs"\n')
    (tmp_path / "docs").mkdir()
    assert cli("shim", cwd=tmp_path / "docs").returncode == 0
    assert "mcp://shop/version-manifest" in (tmp_path / "shim.mjs").read_text()


def test_it_replaces_a_shim_and_nothing_else(tmp_path):
    path = tmp_path / "index.ts"
    path.write_text("// Generated by mcpver.\nserve();\n")
    with pytest.raises(McpverError, match="is not a shim"):
        write_shim(FULL, path)
    assert path.read_text().endswith("serve();\n")

    saved = "\ufeff// Licence\n" + generate_shim(EMPTY, path.name)
    path.write_bytes(saved.replace("\n", "\r\n").encode())
    write_shim(FULL, path)
    assert path.read_text() == generate_shim(FULL, path.name)


@pytest.mark.parametrize("name", ["shim", "shim.py", "shim.d.ts", "-"])
def test_the_name_must_be_that_of_a_source_file(tmp_path, name):
    with pytest.raises(McpverError, match=r"end it with one of \.ts"):
        write_shim(FULL, tmp_path / name)
    assert not list(tmp_path.iterdir())
