"""smoke with a chat model: the wire of each provider, errors, chance, the budget and the cache."""

import json
import random
import threading
from itertools import combinations
from xml.etree import ElementTree

import pytest
from helpers.build import record, tool
from helpers.providers import (
    KEY,
    PROVIDERS,
    TOKENS_IN,
    TOKENS_OUT,
    Bench,
    asked_in,
    completion,
    literal_reader,
    provider,
    simulated_run,
)
from helpers.running import assert_refused, http_mock, write

from mcpver.smoke.endpoint import parse_endpoint
from mcpver.smoke.result import ModelCall
from mcpver.smoke.significance import FALSE_ALARM_RATE, chance_of_drop, schedule_trials
from mcpver.smoke.trial_cache import TrialCache
from mcpver.support.errors import McpverError

pytestmark = pytest.mark.slow

# What converters are known to drop, add or respell.
AWKWARD = {
    "type": "object",
    "properties": {
        "parcel_id": {"type": "integer", "exclusiveMinimum": 0, "default": None, "x-unit": "piece"},
        "max_items": {"anyOf": [{"const": 1}, {"enum": []}], "title": "Größe"},
    },
    "additionalProperties": False,
}
BY_REFERENCE = {
    "type": "object",
    "properties": {"to": {"$ref": "#/$defs/a"}},
    "$defs": {"a": {"type": ["string", "null"]}},
}
WHERE, PRICE = "Show where a parcel is now.", "Price a delivery."
OLD = [tool("book", "Reserve a courier."), tool("quote", PRICE, BY_REFERENCE), tool("track", WHERE, AWKWARD)]
NEW = [OLD[0], tool("quote", WHERE, BY_REFERENCE), tool("track", PRICE, AWKWARD)]
FIND = {"prompt": "Where is my parcel?", "tool": "track"}
RESERVE = {"prompt": "Reserve me a courier", "tool": "book"}
each_provider = pytest.mark.parametrize("name", PROVIDERS)


@pytest.fixture
def bench(tmp_path):
    sides = (
        {"tools": tools, "instructions": text} for tools, text in ((OLD, "Be brief."), (NEW, "Be kind."))
    )
    return Bench(tmp_path, *sides, FIND, RESERVE)


def baseline_calls(seen):
    return sum(asked_in(exchange).system == "Be brief." for exchange in seen)


def everything_written(bench, result):
    return result.stdout + result.stderr + "".join(path.read_text() for path in bench.cache.rglob("*.json"))


@each_provider
def test_a_provider_gets_the_schemas_unchanged_and_the_instructions(name, bench):
    variable, path = PROVIDERS[name]
    with provider(literal_reader) as (url, seen):
        result = bench.ask(url, "--format", "json", name=name, **{variable: KEY})
    report = json.loads(result.stdout)
    assert (result.returncode, [case["status"] for case in report["cases"]]) == (1, ["regressed", "kept"])
    for exchange in seen:
        asked = asked_in(exchange)
        tools = {"Be brief.": OLD, "Be kind.": NEW}[asked.system]
        assert asked.tools == {t["name"]: (t["description"], t["inputSchema"]) for t in tools}
        assert exchange.path == path
        assert KEY in str(exchange.headers)
    calls = len(seen)
    assert baseline_calls(seen) * 2 == calls
    assert report["usage"] == {
        "calls": calls,
        "cached": 0,
        "input_tokens": calls * TOKENS_IN,
        "output_tokens": calls * TOKENS_OUT,
    }
    assert f"answered; {calls * (TOKENS_IN + TOKENS_OUT):,} tokens so far" in result.stderr
    assert KEY not in everything_written(bench, result)


def assert_could_not_check(result, *phrases):
    """Progress may come before the error."""
    result.stderr = result.stderr[result.stderr.index("error: ") :]
    assert_refused(result, *phrases)
    assert KEY[-8:] not in result.stderr


@each_provider
def test_a_provider_error_is_no_regression(name, bench):
    def refuse_the_candidate(exchange):
        if asked_in(exchange).system == "Be brief.":
            exchange.send(200, completion(exchange.path, literal_reader(asked_in(exchange))))
        else:
            exchange.send(
                400, {"error": {"code": 400, "message": f"Bad schema\nfor {KEY}", "status": "INVALID"}}
            )

    with http_mock(refuse_the_candidate) as (url, _):
        result = bench.ask(url, name=name, **{PROVIDERS[name][0]: KEY})
    assert_could_not_check(result, "with the tools of the candidate (HTTP 400)", "Bad schema")


@pytest.mark.parametrize(
    ("status", "body", "phrase"),
    [
        (401, {"error": {"message": f"Wrong key: sk-...{KEY[-8:]}"}}, "check OPENAI_COMPATIBLE_API_KEY"),
        (404, {"error": {"message": "No such model"}}, "check the model's name"),
        (429, {"error": {"message": "Slow down"}}, "lower --concurrency"),
        (503, "<html>Down</html>", "no usable answer (HTTP 503)"),
        (200, "<html>Sign in</html>", "no usable answer"),
        (200, {**completion("", []), "choices": []}, "no usable answer"),
        (200, completion("", [], "length"), "was cut off"),
        (200, completion("", [], "content_filter"), "was filtered"),
        (200, completion("", []), "the model called no tool for any prompt"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_reply_that_shows_no_choice_is_exit_2(status, body, phrase, bench):
    with http_mock(lambda exchange: exchange.send(status, body, {"retry-after-ms": "1"})) as (url, _):
        assert_could_not_check(bench.ask(url, OPENAI_COMPATIBLE_API_KEY=KEY), phrase)


def test_a_provider_that_hangs(bench):
    released = threading.Event()
    with http_mock(lambda _: released.wait()) as (url, _):
        result = bench.ask(url, "--call-timeout", "0.5")
        released.set()
    assert_could_not_check(result, "no answer within 0.5 s")


def test_a_key_goes_only_to_its_own_provider(bench):
    with provider(literal_reader) as (url, seen):
        assert bench.ask(url, OPENAI_API_KEY=KEY).returncode == 1
    assert not any(KEY in str(exchange.headers) for exchange in seen)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://localhost:11434/v1"),
        ("box", "http://box:11434/v1"),
        ("box:80", "http://box:80/v1"),
        ("https://box/v1/", "https://box/v1"),
    ],
)
def test_how_an_ollama_host_is_read(host, url):
    assert parse_endpoint("ollama:qwen3:8b", None, {"OLLAMA_HOST": host}).url == url


def test_what_a_model_says_is_untrusted(bench):
    hostile = f"\x1b[2J\n::error::<img src=x> {KEY}"
    write(
        bench.folder / "old.json",
        {"tools": [tool("track", WHERE, record(id={}))], "instructions": "Be brief."},
    )
    (bench.folder / "smoke.toml").write_text('[[case]]\nprompt = "Where?"\ntool = "track"\narguments.id = 1')
    replies = [[(hostile, {})], [("track", {"id": hostile})]] * 100

    def model(asked):
        return [("track", {"id": 1, "note": KEY})] if asked.system == "Be brief." else replies.pop()

    formats = ("markdown", "json", "sarif", "junit", "github")
    with provider(model) as (url, _):
        result = bench.ask(url, *(f"--write={f}=out.{f}" for f in formats), OPENAI_COMPATIBLE_API_KEY=KEY)
    reports = {name: (bench.folder / f"out.{name}").read_text(encoding="utf-8") for name in formats}
    assert result.returncode == 1
    assert "which is no tool" in " ".join(result.stdout.split())
    for text in (everything_written(bench, result), *reports.values()):
        assert not any(part in text for part in ("\x1b", "\n::error::", KEY))
    assert reports["markdown"].count("<img") == reports["markdown"].count(r"\<img") > 0
    assert ElementTree.fromstring(reports["junit"]).get("failures") == "1"
    assert reports["github"].startswith("::error file=smoke.toml,line=1,")


# Chance.


@pytest.mark.parametrize(("old", "new"), [(5, 0), (5, 3), (4, 1), (2, 2), (1, 4), (0, 0), (5, 5)])
def test_fishers_test_against_every_way_to_deal_the_hits(old, new):
    deals = list(combinations(range(10), old + new))
    as_uneven = [deal for deal in deals if sum(trial < 5 for trial in deal) >= old]
    assert chance_of_drop(old, new, 5) == pytest.approx(len(as_uneven) / len(deals))


def test_every_plan_can_fail_and_keeps_to_the_false_alarm_rate():
    for tests in (1, 7, 100, 1_000):
        for most in range(10, 201):
            plan = schedule_trials(tests, most)
            assert list(plan.looks) == sorted(set(plan.looks))
            assert plan.looks[-1] == most
            assert chance_of_drop(plan.looks[0], 0, plan.looks[0]) <= plan.threshold
            assert plan.threshold * tests * len(plan.looks) == pytest.approx(FALSE_ALARM_RATE)
    with pytest.raises(McpverError, match="set --trials to 5 or more"):
        schedule_trials(10, 4)


def share_that_fails(rates, runs=300):
    dice = random.Random(1)
    return sum("regressed" in simulated_run(rates, dice)[0] for _ in range(runs)) / runs


@pytest.mark.parametrize("rate", [0.95, 0.8, 0.5])
def test_a_noisy_model_raises_few_false_alarms(rate):
    assert share_that_fails([(rate, rate)] * 10) <= FALSE_ALARM_RATE


@pytest.mark.parametrize(("after", "least"), [(0, 0.99), (0.2, 0.95), (0.5, 0.65)])
def test_a_real_drop_is_caught(after, least):
    assert share_that_fails([(0.95, after), *[(0.95, 0.95)] * 9]) >= least


def test_a_stable_prompt_costs_three_calls_a_side():
    assert simulated_run([(1, 1)] * 10, random.Random(1)) == (["kept"] * 10, 60)


def test_a_drop_within_chance_is_said_and_passes(bench):
    replies = [[("track", {})], []] * 100

    def model(asked):
        is_flaky = (asked.system, asked.prompt) == ("Be kind.", FIND["prompt"])
        return replies.pop() if is_flaky else literal_reader(asked)

    with provider(model) as (url, _):
        few, more = bench.ask(url, "--trials", 6), bench.ask(url)
    assert (few.returncode, more.returncode) == (0, 1)
    assert "1 lower, but within chance" in few.stdout


# The budget and the cache.


def test_the_budget_is_kept_and_running_out_is_no_pass(bench):
    with provider(literal_reader) as (url, seen):
        assert_refused(bench.ask(url, "--budget", 11), "at least 12 calls")
        assert not seen
        result = bench.ask(url, "--budget", 13)
    assert (result.returncode, len(seen)) == (2, 12)
    assert "Not finished. 2 prompts: 1 left in doubt by the budget" in result.stdout
    assert "error: the budget of 13 calls ran out" in result.stderr


def test_only_the_baseline_is_cached(bench):
    def calls(*words, **env):
        seen.clear()
        result = bench.ask(url, "--format", "json", *words, **env)
        assert result.returncode == 1, result.stderr
        return (
            baseline_calls(seen),
            len(seen) - baseline_calls(seen),
            json.loads(result.stdout)["usage"]["cached"],
        )

    with provider(literal_reader) as (url, seen):
        assert calls() == (8, 8, 0)
        assert calls() == (0, 8, 8)
        assert calls("--refresh") == (8, 8, 0)
        assert calls("--model", "compatible:other") == (8, 8, 0)
        assert calls("--base-url", f"{url}/other") == (8, 8, 0)
        write(bench.folder / "old.json", {"tools": [*OLD, tool("more")], "instructions": "Be brief."})
        assert calls() == (8, 8, 0)
        assert calls(MCPVER_CACHE_DIR=str(bench.folder / "old.json")) == (8, 8, 0)


def test_sides_that_look_the_same_are_asked_once(tmp_path):
    with provider(literal_reader) as (url, seen):
        assert Bench(tmp_path, OLD, OLD[::-1], FIND, RESERVE).ask(url).returncode == 0
    assert len(seen) == 6


def test_a_cache_that_is_damaged_or_old_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("MCPVER_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("MCPVER_NOW", "2027-01-01")
    replies = [(ModelCall("track", {"id": "\ud800"}),), (), (ModelCall("track", None),)]
    TrialCache("setting").write("prompt", replies)
    (path,) = tmp_path.rglob("*.json")
    whole = path.read_text()
    for damaged in ("", whole[:-9], "[]", whole.replace('"format":1', '"format":2'), whole.replace("Z", "")):
        path.write_text(damaged)
        assert TrialCache("setting").read("prompt") == []
    path.write_text(whole)
    monkeypatch.setenv("MCPVER_NOW", "2027-01-07")
    cache = TrialCache("setting")
    assert (cache.read("prompt"), cache.read("other"), TrialCache("other").read("prompt")) == (
        replies,
        [],
        [],
    )
    # More trials do not make the first ones younger.
    cache.write("prompt", [*replies, ()])
    monkeypatch.setenv("MCPVER_NOW", "2027-01-08")
    assert TrialCache("setting").read("prompt") == []
