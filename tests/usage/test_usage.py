"""Counts, the verdicts on them, and the commands that consult them."""

import json
import shutil
import sqlite3
import stat
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta

import httpx2
import pytest
from helpers.clients import MODERN, HttpClient, Running, StdioClient, http_proxy, proxy
from helpers.project import LATER, aliased
from helpers.running import ROOT, assert_refused, cli, free_port, http_mock, scripted, wait_until

from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.serve.runtime.callers import CallerLabeller
from mcpver.usage.database import add_counts

TODAY = date.fromisoformat(LATER)
OLD, NEW = UsageKey("tool", "track_parcel", "get_parcel"), UsageKey("tool", "track_parcel")
SCRIPT = {"replies": {"tools/call": {"result": {"content": []}}}}


def days_ago(use, days, calls=1):
    return [DailyCount(TODAY - timedelta(back), use, calls) for back in days]


def watched(days):
    return [*days_ago(OLD, days, 0), *days_ago(NEW, days)]


@pytest.fixture
def project(tmp_path):
    project = aliased(tmp_path)
    project.add('[usage]\ndb = "usage.db"')
    (tmp_path / "usage.db").touch()
    project.today = LATER
    project.count = lambda counts, server="parcels": add_counts(tmp_path / "usage.db", server, counts, 1)
    return project


@pytest.mark.parametrize(
    ("counts", "verdict", "reason"),
    [
        (watched(range(40)) + days_ago(OLD, [31]), "safe-to-retire", "on 31 days with traffic"),
        (watched([back for back in range(40) if back % 7 > 1]), "safe-to-retire", "no call since 2027-05-03"),
        (watched(range(40)) + days_ago(OLD, [30]), "still-used", "1 call, the last on 2027-05-03"),
        (days_ago(UsageKey("tool", "get_parcel"), [-1, 3]), "still-used", "2 calls"),
        ([], "not-enough-data", "no calls were counted"),
        (days_ago(NEW, range(40)), "not-enough-data", "no calls were counted while it was watched"),
        (days_ago(OLD, range(40), 0), "not-enough-data", "no calls were counted"),
        (watched(range(30)), "not-enough-data", "watched only since 2027-05-04"),
        (watched(range(9, 40)), "not-enough-data", "nothing was counted from 2027-05-25 to 2027-06-01"),
        (watched(range(0, 40, 5)), "not-enough-data", "only 7 of 30 days"),
    ],
)
def test_verdicts(project, counts, verdict, reason):
    project.count(counts)
    project.count(days_ago(OLD, [0]), "another server")
    [standing] = project.json("usage")["names"]
    assert standing["verdict"] == verdict
    assert reason in standing["reason"]


def test_a_tools_total_runs_on_across_its_rename(project):
    project.count(
        [*days_ago(UsageKey("tool", "get_parcel"), [5], 2), *days_ago(OLD, [2], 3), *days_ago(NEW, [1])]
    )
    assert [(tool["name"], tool["calls"]) for tool in project.json("usage")["tools"]] == [("track_parcel", 6)]


def test_the_report_keeps_callers_text_as_text(project):
    hostile = UsageKey("tool", "track_parcel", "get_parcel", "", "\x1b[2J<b>|", "acme")
    project.count([*watched(range(2, 40)), *days_ago(hostile, [3], 8), *days_ago(OLD, [2], 2)])
    text = project.ok("usage", "--days", "5")
    assert "\n  __█▂··\n  acme (\\x1b[2J<b>|): 8, last on 2027-05-30\n" in text
    assert "\\<b\\>\\|" in project.ok("usage", "--format", "markdown")
    assert project.json("usage")["key_map"] == [
        {"kind": "tool", "old": "get_parcel", "new": "track_parcel", "set": {}}
    ]


def test_retire_consults_the_counts(project):
    before = project.config.read_text()
    assert "Usage: not enough data" in project.ok("retire", "get_parcel")
    project.config.write_text(before)
    project.count(watched(range(40)))
    assert "Next: mcpver retire get_parcel" in project.ok("usage")
    assert "Usage: safe to retire" in project.ok("retire", "get_parcel")
    project.config.write_text(before)
    project.count(days_ago(UsageKey("tool", "track_parcel", "get_parcel", "", "cron", "acme"), [2]))
    result = project.run("retire", "get_parcel")
    assert (result.returncode, project.config.read_text()) == (1, before)
    assert "by acme (cron)" in result.stdout
    assert_refused(
        project.run("retire", "get_parcel", "--prometheus", f"http://127.0.0.1:{free_port()}"), "--force"
    )
    project.ok("retire", "get_parcel", "--force")


def test_a_file_that_is_not_ours_is_refused_and_left_alone(project):
    path = project.folder / "usage.db"
    path.write_text("not a database, but long enough to have a header")
    assert_refused(project.run("usage"), "not a database")
    path.unlink()
    sqlite3.connect(path).execute("CREATE TABLE mine (a)")
    assert_refused(project.run("usage"), "another program's")
    path.unlink()
    project.count([])
    sqlite3.connect(path).execute("PRAGMA user_version = 2")
    assert_refused(project.run("usage"), "upgrade mcpver")


def test_a_database_in_format_1_opens_whole(project):
    sqlite3.connect(project.folder / "usage.db").executescript(
        (ROOT / "tests/stored/usage-format-1.sql").read_text()
    )
    project.count(days_ago(OLD, [0]))
    assert [(c["caller"], c["calls"]) for c in project.json("usage")["names"][0]["callers"]] == [
        ("acme", 3),
        ("", 1),
    ]


def test_processes_share_the_default_database_and_store_no_value(manifest, tmp_path):
    env = {"MCPVER_USAGE_DB": "", "XDG_STATE_HOME": str(tmp_path), "HOME": str(tmp_path)}
    with ExitStack() as stack:
        command = proxy("--manifest", manifest, "--", *scripted(**SCRIPT))
        clients = [stack.enter_context(StdioClient(command, env=env)) for _ in range(4)]
        for client in clients:
            client.open().call("find_parcels", client_ref="a-private-value")
            client.call("fetchParcel", ref="a-private-value")
        for client in clients:
            client.process.terminate()
    report = json.loads(cli("usage", "--manifest", manifest, "--format", "json", env=env).stdout)
    assert {s["name"]: s["calls"] for s in report["names"] if s["calls"]} == {
        "fetchParcel": 4,
        "find_parcels.client_ref": 4,
    }
    [path] = tmp_path.rglob("usage.db")
    assert (b"private" in path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (False, 0o600)


def test_only_integrators_who_still_use_an_old_name_are_reminded(project):
    env = {"KEY": "k", "SECRET": "whsec_" + "c2VjcmV0", "TOKEN": "token-of-acme", "MCPVER_NOW": LATER}
    project.add('caller_key_env = "KEY"')
    assert_refused(project.run("notify", "--still-using"), "no calls were counted")
    label = project.ok("usage", "--label-of", "TOKEN", **env).strip()
    with http_mock(lambda e: e.serve(SCRIPT)) as (url, seen):
        project.add(
            f'[[webhook]]\nname = "acme"\nurl = "{url}/acme"\nsecret_env = "SECRET"\ncallers = ["{label}"]'
        )
        project.add(f'[[webhook]]\nname = "moved-on"\nurl = "{url}/other"\nformat = "slack"')
        with http_proxy(url, "--config", project.config, env=env) as running:
            for token, name in [
                ("token-of-acme", "get_parcel"),
                ("token-2", "track_parcel"),
                ("token-3", "get_parcel"),
            ]:
                HttpClient(running.url, headers={"Authorization": f"Bearer {token}"}).call(name)
        seen.clear()
        preview = project.run("notify", "--still-using", **env)
        assert "- get_parcel (1): it ends on 2027-06-01; use track_parcel" in preview.stdout
        assert "no webhook has these callers of old names: k:" in preview.stderr
        assert "acme: sent\n" in project.ok("notify", "--still-using", "--send", **env)
        assert "acme: sent before" in project.ok("notify", "--still-using", "--send", **env)
    assert [(e.path, e.message["names"][0]["calls"]) for e in seen] == [("/acme", 1)]
    assert b"token-" not in (project.folder / "usage.db").read_bytes()


def test_only_a_scheme_is_left_out_of_a_hash():
    labels = [
        CallerLabeller("x", b"k").label({"x": value})
        for value in ("Acme Corp", "Globex Corp", "bearer Corp", "Corp")
    ]
    assert (len(set(labels)), labels[2]) == (3, labels[3])


def test_labels_are_bounded(manifest):
    port = free_port()
    with (
        http_mock(lambda e: e.serve(SCRIPT if e.message["params"]["name"] == "quote" else {})) as (url, _),
        http_proxy(url, "--manifest", manifest, "--metrics", port, "--caller-header", "X-Tenant") as running,
    ):
        client = HttpClient(running.url, MODERN)
        for number in range(150):
            client.info = {"name": f'client "{number}"\n'}
            for name in ("quote", f"made-up-{number}"):
                client.request("tools/call", {"name": name}, {"X-Tenant": f"tenant-{number}"})
        text = httpx2.get(f"http://127.0.0.1:{port}/metrics").text
    series = [line for line in text.splitlines() if line.startswith("mcpver_calls_total")]
    assert sum(float(line.rpartition(" ")[2]) for line in series) == 300
    assert [part in text for part in ("made-up", '\\"19', '\\"20', "tenant-99", "tenant-100")] == [
        False,
        True,
        False,
        True,
        False,
    ]


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs Prometheus")
@pytest.mark.slow
def test_two_replicas_are_read_back_from_prometheus_across_a_restart(manifest, tmp_path):
    own, *ports = (free_port() for _ in range(3))
    scrape = {"job_name": "mcp", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
    (tmp_path / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "200ms"}, "scrape_configs": [scrape]})
    )

    def report():
        result = cli(
            "usage", "--manifest", manifest, "--prometheus", f"http://127.0.0.1:{own}", "--format", "json"
        )
        return {standing["name"]: standing for standing in json.loads(result.stdout or "{}").get("names", ())}

    def replica(port, tenant, calls):
        flags = ["--manifest", manifest, "--metrics", port, "--no-usage-db", "--caller-header", "X-Tenant"]
        stack = ExitStack()
        client = HttpClient(stack.enter_context(http_proxy(url, *flags)).url, headers={"X-Tenant": tenant})
        for _ in range(calls):
            client.call("get_parcel", id="P")
        client.call("find_parcels", client_ref="s")
        return stack

    with (
        Running(
            [
                "prometheus",
                f"--web.listen-address=127.0.0.1:{own}",
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
            ],
            cwd=tmp_path,
        ),
        http_mock(lambda e: e.serve(SCRIPT)) as (url, _),
        replica(ports[0], "acme", 3),
    ):
        for total in (4, 5):
            with replica(ports[1], "globex", 1):
                wait_until(lambda total=total: report().get("get_parcel", {}).get("calls") == total)
        names = report()
    assert [(c["caller"], c["calls"]) for c in names["get_parcel"]["callers"]] == [("acme", 3), ("globex", 2)]
    assert names["find_parcels.client_ref"]["calls"] == 3
    assert names["get_label"]["verdict"] == "not-enough-data"
    assert 0 in names["get_label"]["daily"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")
def test_a_month_in_prometheus_is_counted_by_day(project, tmp_path):
    """A counter that stands still is no use, and one that is born at 1 is."""
    midnight = datetime.combine(datetime.now(UTC).date(), datetime.min.time(), UTC)
    project.today, lines = str(midnight.date()), []
    shared = 'server="parcels",kind="tool",tool="track_parcel"'
    for labels, total in [
        ('old_name="get_parcel"', lambda back: 0),
        ('old_name="get_parcel",client="gone"', lambda back: 5),
        ('old_name="get_parcel",client="once"', lambda back: 1 if back <= 4 else None),
        ('client="busy"', lambda back: 100 - back),
    ]:
        for back in range(15, 0, -1):
            if total(back) is not None:
                moment = (midnight - timedelta(back, hours=-12)).timestamp()
                lines.append(f"mcpver_calls_total{{{shared},{labels}}} {total(back)} {moment}")
    (tmp_path / "samples").write_text("\n".join([*lines, "# EOF\n"]))
    with Running(
        ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet", "samples"], cwd=tmp_path
    ) as importing:
        assert importing.process.wait(60) == 0, importing.log()
    address = f"127.0.0.1:{free_port()}"
    with Running(
        [
            "prometheus",
            f"--web.listen-address={address}",
            "--storage.tsdb.path=data",
            "--config.file=/dev/null",
        ],
        cwd=tmp_path,
    ):
        words = ("usage", "--prometheus", f"http://{address}", "--days")
        wait_until(lambda: project.run(*words, "1").returncode == 0)
        assert project.json(*words, "5")["names"][0]["daily"] == [0, 1, 0, 0, 0, None]
        assert project.json(*words, "3")["names"][0]["verdict"] == "safe-to-retire"
