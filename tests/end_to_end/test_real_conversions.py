"""Published servers serve the callers of an old release through a pin, with a mock as their backend."""

import json
import shlex
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from helpers.official_clients import results_of
from helpers.running import MCPVER, SERVERS, cli, http_mock, installed

pytestmark = pytest.mark.slow

CONTEXT7 = """
[[convert]]
tool = "resolve-library-id"
param = "query"
copy = "libraryName"

[[rename]]
from = "get-library-docs"
to = "query-docs"
mode = "error"
params = { context7CompatibleLibraryID = "libraryId", topic = "query" }

[[convert]]
tool = "get-library-docs"
param = "topic"
default = "overview"

[[convert]]
tool = "get-library-docs"
param = "mode"
drop = true
"""
FIRECRAWL = """
[[convert]]
tool = "firecrawl_map"
param = "ignoreSitemap"
to = "sitemap"
values = [{ from = true, to = "skip" }, { from = false, to = "include" }]
"""


class Upgrade:
    """Two releases of an npm package. Each runs with an empty environment, and can reach only the mock."""

    def __init__(self, folder, old, new, mock, **variables):
        self.folder, self.refused = folder, folder / "refused.log"
        variables |= {"HOME": folder, "DO_NOT_TRACK": 1, "MOCK_URL": mock, "REFUSED_LOG": self.refused}
        node = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), shutil.which("node")]
        guarded = [*node, "--import", (SERVERS / "loopback_only.mjs").as_uri()]
        self.old, self.new = (
            [*guarded, str(Path(installed("node/node_modules"), package, "dist/index.js"))]
            for package in (old, new)
        )

    def call_pinned(self, migrations, calls):
        """Makes the calls with the official TypeScript client, which validates the results."""
        (self.folder / "migrations.toml").write_text(migrations)
        sources = ["--from", f"cmd:{shlex.join(self.old)}", "--to", f"cmd:{shlex.join(self.new)}"]
        written = cli(
            "manifest", *sources, "--migrations", "migrations.toml", "-o", "held.json", cwd=self.folder
        )
        manifest = self.folder / "held.json"
        assert manifest.exists(), written.stderr
        release = json.loads(manifest.read_text())["releases"][0]
        proxy = [
            *MCPVER,
            "proxy",
            "--manifest",
            str(manifest),
            "--pin",
            release,
            "--partial",
            "--no-usage-db",
        ]
        results = results_of("ts1", calls, *proxy, "--", *self.new)
        assert not self.refused.exists(), self.refused.read_text()
        return [(bool(result.get("isError")), result["content"][0]["text"]) for result in results]


def answer_as_context7(exchange):
    if "/search" in exchange.path:
        exchange.send(
            200, {"results": [{"id": "/acme/widgets", "title": "Widgets", "description": "Widgets."}]}
        )
    else:
        exchange.send(200, "How to use widgets.")


def test_context7_2_serves_a_caller_of_1(tmp_path):
    library = {"context7CompatibleLibraryID": "/acme/widgets"}
    calls = [
        ("resolve-library-id", {"libraryName": "widgets"}),
        ("get-library-docs", {**library, "topic": "hooks", "mode": "code"}),
        ("get-library-docs", library),
        # Nothing is declared for `page`, and a second page cannot be asked for any more.
        ("get-library-docs", {**library, "topic": "hooks", "page": 2}),
    ]
    with http_mock(answer_as_context7) as (url, seen):
        upgrade = Upgrade(tmp_path, "context7-1", "context7-2", url, MOCKED_ORIGIN="https://context7.com")
        found, docs, overview, second_page = upgrade.call_pinned(CONTEXT7, calls)
    requests = [urlsplit(exchange.path) for exchange in seen]
    assert [(request.path, dict(parse_qsl(request.query))) for request in requests] == [
        ("/api/v2/libs/search", {"query": "widgets", "libraryName": "widgets"}),
        ("/api/v2/context", {"query": "hooks", "libraryId": "/acme/widgets"}),
        ("/api/v2/context", {"query": "overview", "libraryId": "/acme/widgets"}),
    ]
    assert (found[0], "/acme/widgets" in found[1]) == (False, True)
    assert docs == overview == (False, "How to use widgets.")
    assert (second_page[0], "page" in second_page[1]) == (True, True)


def test_firecrawl_3_gets_a_choice_for_the_flag_of_a_caller_of_1(tmp_path):
    site = {"url": "https://shop.example"}
    calls = [("firecrawl_map", {**site, "ignoreSitemap": flag}) for flag in (True, False)]
    answer = {"success": True, "links": [{"url": "https://shop.example/about"}]}
    with http_mock(lambda exchange: exchange.send(200, answer)) as (url, seen):
        upgrade = Upgrade(
            tmp_path, "firecrawl-1", "firecrawl-3", url, FIRECRAWL_API_URL=url, FIRECRAWL_API_KEY="x"
        )
        results = upgrade.call_pinned(FIRECRAWL, calls)
    assert [(exchange.path, exchange.message.get("sitemap")) for exchange in seen] == [
        ("/v2/map", "skip"),
        ("/v2/map", "include"),
    ]
    assert not any("ignoreSitemap" in exchange.message for exchange in seen)
    assert [(is_error, "shop.example/about" in text) for is_error, text in results] == [(False, True)] * 2
