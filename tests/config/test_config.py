"""mcpver.toml: init writes it, people edit it, and commands edit it again."""

import json
import re
import shutil
import sys
import tomllib

import jsonschema
import pytest
from helpers.build import tool
from helpers.project import GET, LATER, QUOTE, SUNSET, TRACK, InProcessProject, Project, aliased
from helpers.running import ROOT, assert_refused, cli, http_mock, scripted

from mcpver.config.manifest_file import read_manifest
from mcpver.storage import files

SERVER = '[server]\nname = "parcels"\nsource = "tools.json"\n'
RENAME = '[[rename]]\nfrom = "a"\nto = "b"\nmode = "error"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SERVER + "[policy]\nrequire_bmp = true",
            ":5: policy.require_bmp: unknown key; did you mean require_bump?",
        ),
        (SERVER + "[polcy]", ":4: polcy: unknown key; did you mean policy?"),
        (
            SERVER + '[policy]\nmin_deprecation_days = "90"',
            ":5: policy.min_deprecation_days: a value of type str does not fit; write a whole number",
        ),
        (
            '[server]\nname = "a"\ncommand = "python s.py"',
            ":3: server.command: a value of type str does not fit; write a list",
        ),
        (
            SERVER + RENAME + RENAME.replace("error", "foward"),
            ':11: rename.mode: invalid enum value \'foward\'; write "error" or "forward" or "listed"',
        ),
        (SERVER + RENAME.replace('mode = "error"', ""), ":4: rename: mode is missing"),
        (SERVER + RENAME.replace("[[rename]]", "[rename]"), "two brackets"),
        (SERVER + RENAME + "sunset = 2027-02-30", ":8: not valid TOML"),
        (
            SERVER + RENAME + 'sunset = "01/06/2027"',
            ':8: rename.sunset: "01/06/2027" does not say which number is the month',
        ),
        (
            SERVER + RENAME + "params = { id = 3 }",
            ":8: rename.params.id: a value of type int does not fit; write text in quotes",
        ),
        (SERVER + RENAME + RENAME, ":8: rename: a is declared twice"),
        (SERVER + "[surface.acme]\ntool = {}", "unknown key; did you mean tools?"),
        (SERVER + 'url = "http://localhost"', "only one of"),
        (SERVER + '[[webhook]]\nname = "a"\nurl = "https://a.example"', "secret_env is missing"),
        (
            "format = 2\nfuture = 1\n" + SERVER,
            ":1: format: the file has format 2, and this mcpver reads up to 1; upgrade mcpver",
        ),
        ("", "server is missing"),
        ("a = " + "[" * 100_000, "mcpver.toml"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=lambda value: "" if "\n" in value or len(value) > 200 else value,
)
def test_a_typo_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "mcpver.toml").write_text(text)
    assert_refused(cli("check", cwd=tmp_path), message)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "sunset", [SUNSET, f'"{SUNSET}"', '"2027/06/01"', '"June 1, 2027"', f"{SUNSET}T00:00:00Z"]
)
def test_edits_keep_comments_line_ends_and_encoding(tmp_path, encoding, sunset):
    project = aliased(tmp_path)
    project.edit(f"sunset = {SUNSET}", f"sunset = {sunset}  # agreed with Acme")
    project.add("# Keep it quiet.\n[lint]\ndisable = []")
    before = project.config.read_text().replace("\n", "\r\n")
    project.config.write_bytes(before.encode(encoding))
    assert project.blocked_by() == []
    project.today = LATER
    project.ok("retire", "get_parcel")
    project.ok("deprecate", "quote", "--sunset", "2028-01-01")
    added = '[[deprecate]]\r\ntool = "quote"\r\nsunset = 2028-01-01\r\n\r\n'
    expected = before.replace("Acme\r\n", "Acme\r\nretired = true\r\n").replace(
        "[server]", f"{added}[server]"
    )
    assert project.config.read_bytes() == expected.encode(encoding)


def test_migrations_written_inline_are_edited_too(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    project.set('deprecate = [{ tool = "quote" }]')
    project.ok("deprecate", "quote", "--sunset", SUNSET)
    project.ok("deprecate", "get_parcel")
    assert (len(tomllib.loads(project.config.read_text())["deprecate"]), project.blocked_by()) == (2, [])


def test_the_documented_file_fits_the_published_schema_and_loads(tmp_path):
    page = (ROOT / "docs/reference/config.md").read_text()
    text = "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    schema = json.loads((ROOT / "schemas/mcpver-toml.schema.json").read_text())
    document = json.loads(json.dumps(tomllib.loads(text), default=str))
    jsonschema.validate(document, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({**document, "polcy": {}})
    (tmp_path / "mcpver.toml").write_text(text)
    assert_refused(cli("history", cwd=tmp_path), "has no release")


def test_init_writes_variables_in_place_of_secrets(tmp_path):
    project = Project(tmp_path)
    project.serve(GET)
    flags = ["--env", "API_TOKEN=s3cret-value", "--env", "REGION=eu", "--header", "X-Api-Key: other-s3cret"]
    variables = {"API_TOKEN": "s3cret-value", "X_API_KEY": "other-s3cret"}
    project.ok("init", *flags, "--", *scripted(describe_environment=True))
    server = tomllib.loads(project.config.read_text())["server"]
    assert (server["env"], server["headers"]) == (
        {"API_TOKEN": "${API_TOKEN}", "REGION": "eu"},
        {"X-Api-Key": "${X_API_KEY}"},
    )
    assert not any(b"s3cret" in data for data in project.files().values())
    assert_refused(project.run("check"), "API_TOKEN, which is not set")
    assert project.run("check", **variables).returncode < 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--version", "../../etc/x", "tools.json"], "is not a version"),
        (["--version", "1.0.0/../../x", "tools.json"], "is not a version"),
        (["--", "server", "--api-key", "abc123def456"], "credential"),
        (["--", sys.executable, "-c", "exit(3)"], "exited with code 3"),
    ],
)
def test_a_failed_init_leaves_nothing(tmp_path, words, cause):
    project = Project(tmp_path)
    project.serve(GET)
    assert_refused(project.run("init", *words), cause)
    assert [path.name for path in tmp_path.iterdir()] == ["tools.json"]


def test_init_never_overwrites(tmp_path):
    assert_refused(Project.started(tmp_path, GET).run("init", "tools.json"), "exists already")


def test_an_interrupted_release_leaves_the_project_as_it_was(tmp_path, monkeypatch):
    from mcpver.cli.main import main

    project = Project.started(tmp_path, GET, QUOTE)
    project.set('server.manifest = "data/manifest.json"')
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Unused")
    before, put = project.files(), files._put
    monkeypatch.chdir(tmp_path)
    for interrupted_at in range(3):
        calls = iter(range(100))

        def put_and_stop(path, data, calls=calls, at=interrupted_at, **options):
            put(path, data, **options)
            if next(calls) == at:
                raise KeyboardInterrupt

        monkeypatch.setattr(files, "_put", put_and_stop)
        assert (main(["release"]), project.files()) == (130, before)
    assert not (tmp_path / "data").exists()


def test_a_command_runs_bare_in_the_folder_of_its_config(tmp_path):
    project = Project(tmp_path / "server")
    (project.folder / "s.sh").write_text('[ "$MCPVER_BARE" = 1 ] && exec "$@"')
    config = ("--config", "server/mcpver.toml")
    assert cli("init", *config, "--", "sh", "s.sh", *scripted(tools=[GET]), cwd=tmp_path).returncode == 0
    assert cli("check", *config, cwd=tmp_path).returncode == 0


def test_from_a_url_what_a_runtime_added_is_left_out(tmp_path):
    script = {"tools": [TRACK]}
    with http_mock(lambda exchange: exchange.serve(script)) as (url, _):
        project = Project(tmp_path)
        project.ok("init", url)
        noticed = {
            "description": "Soon gone. " + TRACK["description"],
            "_meta": {"mcpver/original": {"description": TRACK["description"]}},
        }
        script["tools"] = [{**TRACK, **noticed}, tool("get_parcel", _meta={"mcpver/added": True})]
        script["capabilities"] = {
            "tools": {},
            "resources": {},
            "experimental": {"mcpver/added": {"resources": True}},
        }
        assert project.json("check")["findings"] == []


@pytest.mark.parametrize(
    ("edit", "cause"),
    [(('"format": 1', '"format": 3'), "upgrade mcpver"), (('"hotfix": false', '"hotfix": 3'), "damaged")],
)
def test_a_release_that_cannot_be_read_is_named(tmp_path, edit, cause):
    project = Project.started(tmp_path, GET)
    path = tmp_path / "contracts/1.0.0.json"
    path.write_text(path.read_text().replace(*edit))
    assert_refused(project.run("check"), "1.0.0.json", cause)


def test_a_project_in_format_1_opens_whole(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "tests/stored/project-format-1", tmp_path, dirs_exist_ok=True)
    report = project.json("check")
    assert (report["passed"], report["baseline"], [a["reason"] for a in report["approvals"]]) == (
        True,
        "2.0.0",
        ["Unused"],
    )
    manifest = json.loads(project.ok("manifest"))
    assert list(manifest.pop("names")) == ["1.0.0", "2.0.0", "unreleased"]
    assert list(manifest.pop("history")) == ["1.0.0", "2.0.0", "unreleased"]
    assert manifest == json.loads((tmp_path / "manifest.json").read_text())
    assert project.json("notify")["deliveries"][0]["state"] == "sent before"
    assert "`quote`: Billing moved" in project.ok("notes", "2.0.0")


def test_a_project_in_format_2_opens_whole(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "tests/stored/project-format-2", tmp_path, dirs_exist_ok=True)
    report = project.json("check")
    assert (report["passed"], report["baseline"], report["findings"]) == (True, "2.0.0", [])
    assert json.loads(project.ok("manifest")) == json.loads((tmp_path / "manifest.json").read_text())
    planner = read_manifest(tmp_path / "manifest.json").planner("tool")
    call = planner.plan("search").convert_call({"timeout_seconds": 30, "tags": ["a", "b"]})
    assert call.arguments == {"timeout_ms": 30_000, "tags": "a,b"}
    call = planner.plan("manage_label").convert_call({"action": "remove", "label": "a"})
    assert (call.branch.target, call.arguments) == ("remove_label", {"label": "a"})
    assert [branch.target for branch in planner.plan("old_book").branches] == ["book"]


def test_a_project_with_profiles_and_a_policy_opens_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    project = InProcessProject(shutil.copytree(ROOT / "tests/stored/project-with-profiles", tmp_path / "p"))
    report = project.json("check")
    assert (report["passed"], report["baseline"], report["findings"]) == (True, "2.0.0", [])
    assert json.loads(project.ok("manifest")) == json.loads((project.folder / "manifest.json").read_text())
    for profile in ("default", "admin", "read-only"):
        recorded = json.loads(project.ok("snapshot", f"release:2.0.0/{profile}"))
        listed = json.loads((project.folder / f"{profile}.json").read_text())
        assert recorded["tools"] == sorted(listed["tools"], key=lambda definition: definition["name"])

    # The notes follow the policy that the release recorded, which ignores a changed default.
    project.delete_entries("policy.ignore")
    notes = project.ok("notes", "2.0.0")
    assert "| profiles default, admin |" in notes
    assert "id,sender" not in notes


def test_entries_between_other_tables_are_edited_where_they_stand(tmp_path):
    project = aliased(tmp_path)
    project.edit('params = {id = "parcel_id"}\n', "")
    project.add(
        '[rename.params]\nid = "parcel_id"\n\n# About lint.\n[lint]\ndisable = [\n  "output-flat",\n]'
    )
    project.ok("rename", "quote", "price", "--sunset", "2028-01-01")
    before = project.config.read_text()
    project.ok("rename", "get_parcel", "track_parcel", "--sunset", "2029-01-01")
    assert project.config.read_text() == before.replace(SUNSET, "2029-01-01")


def test_another_programs_manifest_is_left_alone(tmp_path):
    project = Project.started(tmp_path, GET)
    (tmp_path / "manifest.json").write_text('{"manifest_version": "0.3"}')
    project.set('server.manifest = "manifest.json"')
    assert_refused(project.run("release", "1.0.1"), "left alone")
