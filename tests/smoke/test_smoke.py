"""smoke: its rules, the prompts file, renames, projects and the gate."""

import json
import re
import sys
import tomllib

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import Project
from helpers.providers import NO_KEYS, Bench, literal_reader, provider, write_cases
from helpers.running import ROOT, assert_refused, cli, scripted, write

import mcpver
from mcpver.app import project as projects
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.app.smoke import run_smoke, smoke_for_gate
from mcpver.config.reading import parse_config
from mcpver.config.tables import SmokeConfig
from mcpver.findings.rules import RULES
from mcpver.migrations.declarations import Deprecation, Migrations, NameChange, ParameterChange
from mcpver.protocol.contract import Contract
from mcpver.release.gate.verdict import judge_release
from mcpver.smoke.offer import build_offer, build_offers
from mcpver.smoke.prompts_file import read_prompts
from mcpver.smoke.result import PromptsFile, SmokeCase
from mcpver.smoke.server_change import ServerChange
from mcpver.sources.settings import SourceSettings
from mcpver.support.errors import McpverError

WHERE, PRICE = "Show where a parcel is now.", "Price a delivery."
TRACK, QUOTE, BOOK = tool("track", WHERE), tool("quote", PRICE), tool("book", "Reserve a courier.")
SWAPPED = [tool("track", PRICE), tool("quote", WHERE)]
FIND = {"prompt": "Where is my parcel?", "tool": "track"}
COST = {"prompt": "What is the price of a delivery to Oslo?", "tool": "quote"}
CASE = '[[case]]\nprompt = "Hello"\ntool = "track"\n'


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    for name, value in {**NO_KEYS, "MCPVER_CACHE_DIR": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)


def tried(old, new, *cases, model=literal_reader, migrations=()):
    """With `model=None`, by the real embedding model."""
    change = ServerChange(
        *build_offers(Contract(tools=tuple(old)), Contract(tools=tuple(new))), Migrations.of(migrations)
    )
    prompts = PromptsFile("smoke.toml", tuple(SmokeCase(**case, line=n) for n, case in enumerate(cases, 1)))
    with provider(model) as (url, _):
        return run_smoke(
            change,
            prompts,
            SmokeConfig(model="compatible:m", base_url=url) if model else SmokeConfig(),
            print,
        )


def verdicts(run):
    return [outcome.rule or outcome.status for outcome in run.outcomes]


@pytest.mark.parametrize(
    "rule", [r for r in RULES.values() if r.command == "smoke"], ids=lambda rule: rule.id
)
@pytest.mark.slow
def test_the_example_gives_its_rule(rule, tmp_path):
    bench = Bench(tmp_path, rule.before["tools"], rule.after["tools"], rule.before["case"])
    with provider(literal_reader) as (url, _):
        flags = ["--format", "json"]
        result = bench.run(*flags) if rule.id == "routing-drifted" else bench.ask(url, *flags)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["rule"], finding["level"]) == (1, rule.id, rule.level)
    assert (finding["file"], finding["line"]) == ("smoke.toml", 1)


# The ranking, with the real MiniLM.


def test_the_ranking_catches_swapped_and_blurred_descriptions():
    assert verdicts(tried([TRACK, QUOTE], SWAPPED, FIND, COST, model=None)) == ["routing-drifted"] * 2
    blurred = [tool("track", "Perform an operation."), QUOTE]
    assert verdicts(tried([TRACK, QUOTE], blurred, FIND, COST, model=None)) == ["routing-drifted", "kept"]
    assert verdicts(tried([TRACK, QUOTE], [tool("track"), QUOTE], FIND, model=None)) == ["routing-drifted"]


def test_the_ranking_passes_typo_fixes_and_says_what_it_is(tmp_path):
    old = [tool("track", "Show wehre a parcel is now"), tool("quote", "Price a delivrey."), BOOK]
    result = Bench(tmp_path, old, [TRACK, QUOTE, BOOK], FIND, COST, {"prompt": "Hi", "tool": "none"}).run()
    assert (result.returncode, result.stderr) == (0, "")
    assert "No regression. 3 prompts: 1 not checked; 2 as before" in result.stdout
    assert "routing drift only" in result.stdout


def test_the_ranking_follows_renames_and_catches_misleading_names():
    harmless = [NameChange("track", "locate_parcel", "error")]
    run = tried([TRACK, QUOTE], [tool("locate_parcel", WHERE), QUOTE], FIND, model=None, migrations=harmless)
    assert verdicts(run) == ["kept"]

    old = [tool("cancel_order", "Act on an order."), tool("repeat_order", "Act on an order.")]
    new = [tool("reorder", "Act on an order."), tool("cancel", "Act on an order.")]
    crossed = [NameChange("cancel_order", "reorder", "error"), NameChange("repeat_order", "cancel", "error")]
    case = {"prompt": "Cancel my order", "tool": "cancel_order"}
    (finding,) = tried(old, new, case, model=None, migrations=crossed).findings
    assert finding.message.endswith("is now closer to cancel")


def test_a_good_name_does_not_hide_a_description_that_went_wrong():
    old = [tool("where_is_my_parcel", WHERE), tool("price_of_a_delivery", PRICE)]
    new = [tool("where_is_my_parcel", PRICE), tool("price_of_a_delivery", WHERE)]
    cases = [{**FIND, "tool": "where_is_my_parcel"}, {**COST, "tool": "price_of_a_delivery"}]
    assert verdicts(tried(old, new, *cases, model=None)) == ["routing-drifted"] * 2


@pytest.mark.parametrize(
    ("description", "verdict"),
    [
        ("Gives the money back.", "kept"),
        ("Give the money back to the buyer.", "kept"),
        ("Lists the warehouses.", "routing-drifted"),
        ("", "routing-drifted"),
    ],
)
def test_a_prompt_that_needs_the_name_still_guards_the_description(description, verdict):
    others = [tool("get_order", "Show an order."), QUOTE]
    old, new = ([tool("refund_order", text), *others] for text in ("Give the money back.", description))
    case = {"prompt": "Refund order 7", "tool": "refund_order"}
    assert verdicts(tried(old, new, case, model=None)) == [verdict]


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Which charts are installed?", "list_charts"),
        ("Install the chart", "install_chart"),
        ("Merge PR 42", "merge_pull_request"),
        ("Comment 'install the chart' on issue 12", "add_comment"),
        ("Reboot the machine", "machine_2"),
    ],
)
def test_the_ranking_reads_names_parameters_and_the_kind_of_request(prompt, name):
    tools = [
        tool("list_charts", "List the charts that are installed."),
        tool("install_chart", "Install a chart."),
        tool("merge_pull_request"),
        tool("merge_accounts", "Merge two accounts."),
        tool("add_comment", "Comment on an issue."),
        tool("machine_2", "Control a machine.", record(action={"enum": ["reboot", "halt"]})),
        tool("machine_1", "Control a machine."),
    ]
    (outcome,) = tried(tools, tools, {"prompt": prompt, "tool": name}, model=None).outcomes
    assert (outcome.status, outcome.new.facts["rank"]) == ("kept", 1)


@pytest.mark.parametrize(
    "prompt", ["42", "'a b'", "?", "在哪里", "a." * 5_000], ids=lambda text: ascii(text[:5])
)
def test_the_ranking_takes_any_prompt_and_any_schema(prompt):
    odd = tool("_", "```x```", {"properties": {"a": True, "b": {"enum": [1, None], "description": 3}}})
    run = tried([TRACK, odd], [TRACK, odd], {**FIND, "prompt": prompt}, model=None)
    assert verdicts(run) in (["kept"], ["failing"])


def test_a_twin_is_a_tie_and_a_closer_newcomer_is_not():
    assert verdicts(tried([TRACK, QUOTE], [TRACK, QUOTE, tool("a", WHERE)], FIND, model=None)) == ["kept"]
    run = tried([TRACK, QUOTE], [TRACK, QUOTE, tool("a", "Where is my parcel?")], FIND, model=None)
    assert [(f.name, f.facts["chosen"]) for f in run.findings] == [("track", "a")]


def test_a_ranking_that_could_not_fail_is_refused():
    with pytest.raises(McpverError, match="no other tool has a description; pass --model"):
        tried([TRACK], [tool("track", PRICE)], FIND, model=None)
    with pytest.raises(McpverError, match="cannot choose no tool"):
        tried([TRACK, QUOTE], SWAPPED, {"prompt": "Hi", "tool": None}, model=None)


def test_a_local_embedding_model(tmp_path):
    from huggingface_hub import hf_hub_download

    bench, offline = (
        Bench(tmp_path, [TRACK, QUOTE], SWAPPED, FIND),
        {"HF_HUB_OFFLINE": "1", "HF_HOME": "empty"},
    )
    assert_refused(bench.run(**offline), "cannot download", "--embedding-dir")
    assert_refused(bench.run("--embedding-dir", "mini", **offline), "mini holds no embedding model")
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=tmp_path / "mini")
    assert bench.run("--embedding-dir", "mini", **offline).returncode == 1
    (tmp_path / "mini/onnx/model_quantized.onnx").write_text("cut off")
    assert_refused(bench.run("--embedding-dir", "mini", **offline), "cannot use the embedding model")


@pytest.mark.parametrize(
    ("library", "model", "extra"), [("onnxruntime", None, "embed"), ("any_llm", literal_reader, "llm")]
)
def test_a_missing_extra_is_named(library, model, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(McpverError, match=rf"pip install 'mcpver\[{extra}\]'"):
        tried([TRACK, QUOTE], SWAPPED, FIND, model=model)


# What counts as a regression.


def test_what_is_no_regression_is_said(tmp_path):
    cases = [
        FIND,
        {"prompt": "The price of a delivery?", "tool": "track"},
        {"prompt": "Reserve me a van", "tool": "book"},
        {"prompt": "Call it off", "tool": "cancel"},
    ]
    new = [TRACK, QUOTE, BOOK, tool("cancel", "Withdraw an order.")]
    with provider(literal_reader) as (url, _):
        bench = Bench(tmp_path, [TRACK, QUOTE, tool("book", "Get a courier.")], new, *cases)
        result = bench.ask(url, "--write", "json=out.json")
    report = json.loads((tmp_path / "out.json").read_text())
    assert (result.returncode, report["findings"]) == (0, [])
    assert [case["status"] for case in report["cases"]] == ["kept", "failing", "improved", "new"]
    assert (
        '"The price of a delivery?": failing on both sides (both: 0 of 3 right; 3 called quote)'
        in result.stdout
    )
    assert '"Call it off": for a new tool (now: 0 of 3 right; 3 called no tool)' in result.stdout


def test_a_run_in_which_nothing_works_says_so():
    run = tried([TRACK, QUOTE], [TRACK, QUOTE, BOOK], {**FIND, "tool": "quote"})
    assert any("shows next to nothing" in note for note in run.notes)


def test_a_case_whose_arguments_never_match_still_guards_the_choice():
    case = {**FIND, "arguments": {"id": "never given"}}
    assert verdicts(tried([TRACK, QUOTE], SWAPPED, case)) == ["choice-changed"]


@pytest.mark.parametrize(
    ("given", "miss"),
    [
        ({"n": 1.0, "to": {"city": "Oslo", "zip": "1"}, "tags": [{"a": 1, "b": 2}], "more": 0}, None),
        ({"to": {"city": "Oslo"}, "tags": [{"a": 1}]}, None),
        ({"n": True}, "gave n = true"),
        ({"n": "1"}, 'gave n = "1"'),
        ({"n": 1}, "left out to"),
        ({"to": {"city": "oslo"}}, 'gave to = {"city": "oslo"}'),
        ({"to": {"city": "Oslo"}, "tags": [{"a": 1}, {"a": 1}]}, "gave tags"),
        ({"to": {"city": "Oslo"}, "tags": [{"a": 1}], "more": "\ud800"}, "which the schema refuses"),
        ("{cut off", "no JSON object"),
        ("[1]", "no JSON object"),
        ("[" * 5_000, "no JSON object"),
        ({"more": "x" * 20_000}, "no JSON object"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_arguments_are_a_subset_to_match(given, miss):
    expected = {"n": 1, "to": {"city": "Oslo"}, "tags": [{"a": 1}]}
    schema = record(n={"default": 1}, to={}, tags={}, more=INTEGER)

    def model(asked):
        return [("track", expected if asked.tools["track"][0] == "Old." else given)]

    run = tried(
        [tool("track", "Old.", schema)],
        [tool("track", "New.", schema)],
        {**FIND, "arguments": expected},
        model=model,
    )
    assert verdicts(run) == ["arguments-changed" if miss else "kept"]
    assert (miss or "3 of 3 right") in run.outcomes[0].new.text


def test_the_expected_call_may_be_one_of_several():
    run = tried([TRACK, QUOTE], SWAPPED, FIND, model=lambda _: [("quote", {}), ("track", {})])
    assert verdicts(run) == ["kept"]


def test_instructions_that_one_side_did_not_record_are_no_change():
    old, new = build_offers(Contract(tools=(TRACK,)), Contract(tools=(TRACK,), instructions="Be brief."))
    assert old.instructions == new.instructions == "Be brief."


# Renames.

GET = tool("get", WHERE, record(id=INTEGER))
LOCATE = tool("locate", WHERE, record(number=INTEGER))
CHAIN = [
    NameChange("get", "follow", "error", params={"id": "parcel_id"}),
    NameChange("follow", "locate", "forward"),
    ParameterChange("locate", "parcel_id", "number"),
]


@pytest.mark.parametrize(
    ("name", "parameter"), [("get", "id"), ("follow", "parcel_id"), ("locate", "number")]
)
def test_a_case_may_use_the_names_of_any_release(name, parameter):
    case = {"prompt": "Where is parcel 7?", "tool": name, "arguments": {parameter: 7}}
    run = tried([GET, QUOTE], [LOCATE, QUOTE], case, migrations=CHAIN)
    assert verdicts(run) == ["kept"]
    assert (run.outcomes[0].expectation.tool, run.outcomes[0].expectation.arguments) == (
        "locate",
        {"number": 7},
    )
    in_cents = tool("locate", WHERE, record(number={**INTEGER, "description": "In cents."}))
    (finding,) = tried([GET, QUOTE], [in_cents, QUOTE], case, migrations=CHAIN).findings
    assert (finding.rule, finding.name) == ("arguments-changed", "get")


def test_a_merge_expects_its_fixed_arguments():
    merged = tool("read", "Anything.", record(method=STRING))
    merge = [NameChange(name, "read", "error", constants={"method": name}) for name in ("track", "quote")]

    def model(asked):
        return [("read", {"method": "track"})] if "read" in asked.tools else literal_reader(asked)

    in_new_names = {"prompt": "Price of a delivery?", "tool": "read", "arguments": {"method": "quote"}}
    run = tried([TRACK, QUOTE], [merged], FIND, COST, in_new_names, model=model, migrations=merge)
    assert verdicts(run) == ["kept", "arguments-changed", "arguments-changed"]
    assert [finding.name for finding in run.findings] == ["quote", "quote"]


@pytest.mark.parametrize("model", [literal_reader, None], ids=["chat", "ranking"])
def test_the_replacement_of_a_deprecated_tool_is_right_too(model):
    new = [tool("track", "Obsolete."), tool("track_v2", WHERE), QUOTE]
    assert len(tried([TRACK, QUOTE], new, FIND, model=model).findings) == 1
    for served in (new, new[1:]):
        run = tried([TRACK, QUOTE], served, FIND, model=model, migrations=[Deprecation("track", "track_v2")])
        assert verdicts(run) == ["kept"]


def test_a_rename_that_is_not_declared_is_not_followed():
    assert verdicts(tried([GET, QUOTE], [LOCATE, QUOTE], {**FIND, "tool": "get"})) == ["expected-tool-gone"]


# The prompts file.


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_as_any_editor_saves_it(encoding, tmp_path):
    text = f'format = 1\n\n{CASE}\n[[case]]\nprompt = "Grüße"\ntool = "t"\narguments.on = 2027-06-01\n'
    (tmp_path / "p.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_prompts(tmp_path / "p.toml").cases == (
        SmokeCase(prompt="Hello", tool="track", line=3),
        SmokeCase(prompt="Grüße", tool="t", arguments={"on": "2027-06-01"}, line=7),
    )


def test_the_files_in_the_manual_can_be_read(tmp_path):
    page = (ROOT / "docs/reference/smoke.md").read_text(encoding="utf-8")
    cases, table = re.findall(r"^```toml\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "smoke.toml").write_text(cases)
    offer = build_offer(mcpver.capture([sys.executable, str(ROOT / "examples/parcels/v1.py")]))
    expected = ServerChange(offer, offer, Migrations()).expectations(read_prompts(tmp_path / "smoke.toml"))
    assert [expectation.tool for expectation in expected] == ["get_parcel", "insure_parcel", None]
    assert parse_config(tmp_path, f'server.name = "parcels"\n{table}').config.smoke.model == "ollama:qwen3"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", ":1: case: there is none"),
        (f"format = 2\n{CASE}", ":1: format: the file has format 2, and this mcpver reads up to 1"),
        (f'format = "1"\n{CASE}', ":1: format: write format = 1"),
        (CASE.replace("case", "cases"), ":1: cases: unknown key; did you mean case?"),
        (CASE.replace("[[case]]", "[case]"), ":1: case: write each as a table with two brackets"),
        (CASE + CASE.replace("prompt", "promt"), ":5: case.promt: unknown key; did you mean prompt?"),
        (CASE + CASE, ":5: case.prompt: an earlier case has the same one"),
        (CASE.replace('"Hello"', '" "'), ":2: case.prompt: write what a user would say"),
        (CASE.replace('"Hello"', "Hello"), ":2: not valid TOML"),
        (CASE.replace("Hello", "x" * 10_001), ":2: case.prompt: it is over the limit of 10,000"),
        (CASE.replace('"track"', "true"), ":3: case.tool: write its name in quotes, or false"),
        ('[[case]]\nprompt = "Hello"', ":1: case: tool is missing"),
        ('[[case]]\ntool = "track"', ":1: case: prompt is missing"),
        (CASE + "arguments = 1", ":4: case.arguments: write a table"),
        (CASE + "arguments = " + "[" * 2_000, "nested too deep"),
        (CASE + "arguments" + ".a" * 300 + " = 1", "nested too deep"),
        (CASE * 501, ":1501: case: there are more than the limit of 500"),
        (CASE + "#" * 2**20, "the limit of 1 MiB"),
        (CASE.replace("track", "trak"), ':1: neither side has a tool "trak"; did you mean track?'),
        (
            CASE.replace("track", "get") + "arguments.ids = 1",
            ':1: get has no parameter "ids" on either side; did',
        ),
        (CASE.replace('"track"', "false") + "arguments.id = 1", ":1: the case expects no tool"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_in_the_file_is_refused_with_its_line(text, phrase, tmp_path):
    bench = Bench(tmp_path, [TRACK, GET], [TRACK, GET])
    (tmp_path / "smoke.toml").write_text(text)
    assert_refused(bench.run(), "smoke.toml", phrase)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["other.toml"], "there is no other.toml; draft it with mcpver smoke --init"),
        (["smoke.toml", "--prompts", "smoke.toml"], "named twice"),
        (["--trials", "5"], "--trials is for a chat model"),
        (["--model", "gpt"], "PROVIDER:NAME"),
        (["--model", "opnai:gpt"], "did you mean openai?"),
        (["--model", "compatible:m"], "pass --base-url"),
        (["--model", "compatible:m", "--base-url", "127.0.0.1"], "URL is not valid"),
        (["--model", "compatible:m", "--trials", "0"], "--trials is out of range; give a number >= 1"),
        (["--model", "compatible:m", "--no-model"], "ask for no chat model"),
        (["--baseline", "1.0.0"], "are for a project"),
    ],
)
def test_flags_that_make_no_sense(words, phrase, tmp_path):
    assert_refused(Bench(tmp_path, [TRACK], [TRACK], FIND).run(*words), phrase)


def test_a_draft_can_fail_and_is_said_to_be_one(tmp_path):
    odd = [
        tool('a"\n', 'Say "hi" \\ \x1b 🙂 \ud800. More.', record("x\ny", **{"x\ny": STRING})),
        tool("mute"),
    ]
    twins = [
        tool("one", "Look it up. By name."),
        tool("two", "Look it up. By date."),
        tool("b", "Same."),
        tool("c", "Same."),
    ]
    write(tmp_path / "old.json", [TRACK, QUOTE, *odd, *twins])
    write(tmp_path / "new.json", [*SWAPPED, *odd, *twins])
    assert_refused(cli("smoke", "--init", cwd=tmp_path), "--source SOURCE")
    assert_refused(cli("smoke", cwd=tmp_path), "--from OLD --to NEW")
    assert cli("smoke", "--init", "--source", "old.json", cwd=tmp_path).returncode == 0
    draft = (tmp_path / "smoke.toml").read_text(encoding="utf-8")
    assert [case["tool"] for case in tomllib.loads(draft)["case"]] == [
        'a"\n',
        "one",
        "quote",
        "track",
        "two",
        False,
    ]
    result = cli("smoke", "--from", "old.json", "--to", "new.json", cwd=tmp_path)
    assert result.returncode == 1
    assert "2 regressed" in result.stdout
    assert "only repeat their tool's description" in result.stdout
    assert_refused(cli("smoke", "--init", "--source", "new.json", cwd=tmp_path), "never overwritten")
    assert (tmp_path / "smoke.toml").read_text(encoding="utf-8") == draft


# Projects, and the gate.


def test_no_tool_is_executed(tmp_path):
    write_cases(tmp_path / "smoke.toml", FIND)
    write(tmp_path / "old.json", [TRACK, QUOTE])
    # What mcpver sends passes through tee on its way to the server.
    server = ["sh", "-c", 'tee sent.jsonl | "$@"', "sh", *scripted(tools=SWAPPED)]
    with provider(literal_reader) as (url, _):
        flags = ["--model", "compatible:m", "--base-url", url]
        assert cli("smoke", "--from", "old.json", *flags, "--", *server, cwd=tmp_path).returncode == 1
    sent = (tmp_path / "sent.jsonl").read_text()
    assert "tools/list" in sent
    assert "tools/call" not in sent


@pytest.mark.slow
def test_a_project_with_a_real_server_and_a_declared_rename(tmp_path):
    project, server = Project(tmp_path), tmp_path / "server.py"
    server.write_text((ROOT / "examples/parcels/v1.py").read_text())
    project.ok("init", "--version", "1.0.0", "--", sys.executable, "server.py")
    project.ok("smoke", "--init")
    server.write_text((ROOT / "examples/parcels/v2.py").read_text())
    assert [finding["rule"] for finding in project.json("smoke")["findings"]] == ["expected-tool-gone"]
    project.ok("rename", "--detected", "--mode", "error")
    report = json.loads(cli("smoke", "--format", "json", cwd=tmp_path / "contracts").stdout)
    assert (report["findings"], report["renames"][0]["to"]) == ([], "track_parcel")


def configured(folder, url, *cases, tools=(TRACK, QUOTE, BOOK)):
    project = Project.started(folder, *tools, instructions="Be brief.")
    project.add(f'[smoke]\nprompts = "p.toml"\nmodel = "compatible:m"\nbase_url = "{url}"')
    write_cases(folder / "p.toml", *cases)
    return project


def observed(project):
    opened = projects.Project(projects.ProjectOptions(SourceSettings(config=project.config)))
    with open_gate_input(opened) as case:
        verdict = judge_release(case)
    return smoke_for_gate(opened, case, verdict, print)


@pytest.mark.slow
def test_the_table_sets_the_defaults(tmp_path):
    with provider(literal_reader) as (url, seen):
        project = configured(tmp_path, url, FIND)
        project.serve(*SWAPPED)
        assert [finding["rule"] for finding in project.json("smoke")["findings"]] == ["choice-changed"]
        seen.clear()
        assert project.json("smoke", "--no-model")["mode"] == "ranking"
        # The URL was configured for another provider, so it is not used for this one.
        assert_refused(
            project.run("smoke", "--model", "openai:m", OPENAI_BASE_URL=""), "export OPENAI_API_KEY"
        )
        assert not seen
        assert project.run("smoke", "--source", "contracts/1.0.0.json").returncode == 0
    project.add("trails = 3")
    assert_refused(project.run("smoke"), "smoke.trails: unknown key; did you mean trials?")


def test_the_gate_gets_a_line_for_each_description(tmp_path):
    with provider(literal_reader) as (url, _):
        project = configured(tmp_path, url, FIND, COST)
        project.serve(tool("track", "Show a record."), tool("quote", f"{PRICE} Or where a parcel is."), BOOK)
        found = observed(project)
    assert [(finding.rule, finding.name) for finding in found.findings] == [("choice-changed", "track")]
    assert found.on_wording == {
        "": ("smoke", "1 of 2 prompts still work"),
        "track": ("smoke", "0 of 1 prompts still reach it"),
        "quote": ("smoke", "1 of 1 prompts still reach it; it now takes 1 that it should not"),
        "book": ("smoke", "no prompt covers it"),
    }


def test_the_gate_spends_nothing_on_what_a_model_cannot_see(tmp_path):
    with provider(literal_reader) as (url, seen):
        project = configured(tmp_path, url, FIND)
        project.serve(BOOK, QUOTE, {**TRACK, "outputSchema": record(id=STRING)}, instructions="Be brief.")
        assert (observed(project).findings, seen) == ((), [])
        project.serve(BOOK, QUOTE, TRACK, instructions="Be kind.")
        assert observed(project).on_wording[""] == ("smoke", "1 of 1 prompts still work")
        assert seen


def test_the_gate_reports_a_removal_once_and_never_passes_unfinished(tmp_path):
    with provider(literal_reader) as (url, _):
        project = configured(tmp_path, url, FIND, COST)
        project.serve(QUOTE, BOOK)
        assert observed(project).findings == ()
        project.serve(*SWAPPED, BOOK)
        project.add("budget = 10")
        with pytest.raises(McpverError, match="budget of 10 calls ran out"):
            observed(project)


def test_a_fingerprint_outlives_the_dice_and_not_another_edit():
    schema, case = record(id=INTEGER), {"prompt": "Where is parcel 7?", "tool": "get", "arguments": {"id": 7}}

    def fingerprint(description, failure):
        def model(asked):
            return [("get", {"id": 7})] if asked.tools["get"][0] == WHERE else failure

        (finding,) = tried(
            [GET, QUOTE], [tool("get", description, schema), QUOTE], case, model=model
        ).findings
        return finding.fingerprint

    failures = ([], [("quote", {})], [("get", {"id": 8})])
    assert len({fingerprint("Vague.", failure) for failure in failures}) == 1
    assert fingerprint("Vague.", []) != fingerprint("Vaguer.", [])


@pytest.mark.slow
def test_check_shows_the_result_beside_the_description_and_takes_a_sign_off(tmp_path):
    with provider(literal_reader) as (url, _):
        project = configured(tmp_path, url, FIND, COST)
        project.serve(*SWAPPED, BOOK, instructions="Be brief.")
        blocking = project.blocking()
        worded = [finding for finding in blocking if "word_diff" in finding]
        assert [finding["evidence"][0].partition(":")[0] for finding in worded] == ["smoke", "smoke"]
        assert [finding["rule"] for finding in blocking if finding not in worded] == ["choice-changed"] * 2
        project.ok("approve", "--all", "--reason", "Intended")
        project.ok("release", "2.0.0")
        assert FIND["prompt"] not in project.ok("notes") + json.dumps(project.json("history"))
        assert project.blocked_by() == []
