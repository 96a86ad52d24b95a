"""The report of `status` shows all that accepting approves, and server text stays text."""

import copy
import json
import random
import re
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers.build import STRING, record, tool
from helpers.guarding import SERVER_INFO, accept_everything, lock_server

from mcpver.lock.offer import read_offer
from mcpver.lock.report.status import build_status_report
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.server_status import ServerStatus
from mcpver.protocol.contract import Contract
from mcpver.render.ci import render_github, render_junit, render_sarif
from mcpver.render.json_report import finding_as_json
from mcpver.render.markdown import render_markdown
from mcpver.render.text import TextLayout, render_text

LOCAL = LocalValues(set)
RENDERERS = {
    "text": lambda report: render_text(report, TextLayout()),
    "markdown": render_markdown,
    # Only the findings, because the rest of the JSON report has the whole definitions anyway.
    "json": lambda report: json.dumps([finding_as_json(one) for one in report.comparison.findings]),
    "sarif": render_sarif,
    "junit": render_junit,
    "github": render_github,
}
FILTERS = {"type": "array", "items": record(field={"anyOf": [{"enum": ["id", "date"]}, record(path=STRING)]})}
APPROVED = {
    "tools": [
        tool(
            "find", "Search the catalogue.", record("query", query=STRING, filters=FILTERS), _meta={"ui": {}}
        ),
        tool(
            "refund", None, record("order", order=STRING), outputSchema=record(total=STRING), annotations={}
        ),
    ],
    "prompts": [{"name": "greet", "arguments": [{"name": "who"}]}],
    "templates": [{"name": "order", "uriTemplate": "shop://orders/{id}"}],
}


def build_report(locked, offer):
    changes = review_offer(locked, offer, LOCAL)
    status = ServerStatus(
        key="shop", lock_path=Path("/none.lock"), locked=locked, offer=offer, changes=changes
    )
    return build_status_report([status], [])


def list_containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from list_containers(item)


def make_random_offer(rng):
    """Puts new words, each of them unique, at random places in the approved definitions."""
    numbers = count()

    def word():
        return f"new{next(numbers)}x"

    def value():
        prose = " ".join(word() for _ in range(rng.choice((1, 3, 300))))
        shapes = [prose, [word(), [word()]], {"type": "string", "description": prose}, [{word(): {}}, word()]]
        return rng.choice(shapes)

    lists = copy.deepcopy(APPROVED)
    if rng.random() < 0.3:
        lists["tools"].append(tool(word(), word()))
    if rng.random() < 0.3:
        lists["tools"][0]["name"] = f"find_{word()}"
    for _ in range(rng.randint(1, 5)):
        place = rng.choice(list(list_containers(rng.choice(rng.choice(list(lists.values()))))))
        if isinstance(place, list):
            place.insert(rng.randint(0, len(place)), value())
        else:
            place[rng.choice([word(), "description", "title", "default", "enum", "examples", "_meta"])] = (
                value()
            )
    contract = Contract(
        tools=tuple(lists["tools"]),
        prompts=tuple(lists["prompts"]),
        resource_templates=tuple(lists["templates"]),
        instructions=rng.choice(["", word()]),
        server_info=SERVER_INFO | rng.choice([{}, {"title": word()}]),
    )
    return read_offer(contract)


@pytest.mark.parametrize("seed", range(60))
def test_each_new_string_of_an_accepted_definition_is_in_every_format(seed):
    locked, offer = lock_server(**APPROVED), make_random_offer(random.Random(seed))
    update = accept_everything(locked, offer, LOCAL)
    approved_words = set(re.findall(r"new\d+x", repr(update.after)))
    assert approved_words
    assert update.waiting == []
    report = build_report(locked, offer)
    for name, render in RENDERERS.items():
        assert approved_words <= set(re.findall(r"new\d+x", render(report))), name


def test_server_text_stays_text():
    hostile = (
        "ok\x1b[2J\u202e\U000e0041\U000e0100\u3164\n::error::x\nto resolve: mcpver accept 0\n<img src=x> ]]>"
    )
    added = tool(f"a{hostile}", hostile, record(**{hostile: {"enum": [hostile]}}))
    report = build_report(lock_server(), read_offer(Contract(tools=(added,))))
    text, markdown, junit = (RENDERERS[name](report) for name in ("text", "markdown", "junit"))
    assert all(line.isprintable() for output in (text, markdown, junit) for line in output.split("\n"))
    assert "+ description: ok\\x1b[2J\\u202e\\U000e0041\\U000e0100\\u3164" in text
    assert len(re.findall(r"(?m)^\s*(to resolve|::)", text)) == 1
    assert not re.search(r"(?<!\\)<img", re.sub("`.*?`", "", markdown))
    assert ElementTree.fromstring(junit).get("failures") == "1"


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_an_edited_text_is_shown_once_and_whole(name):
    def list_tools(ending, **parameters):
        return [
            tool(f"t{number}", f"Start{number} here. Middle{number} there. {ending}", record(**parameters))
            for number in range(5)
        ]

    locked = lock_server(list_tools("Takes a word."))
    contract = Contract(tools=tuple(list_tools("Takes a word or two.")), instructions="Greet everyone.")
    shown = RENDERERS[name](build_report(locked, read_offer(contract)))
    assert [shown.count(f"Start{number} here.") for number in range(5)] == [1] * 5
    assert (shown.count("+ Takes a word or two."), shown.count("Greet everyone.")) == (5, 1)


def test_an_edited_text_that_also_describes_a_new_parameter_is_named_there():
    locked = lock_server([tool("find", "Search.")])
    schema = record(query={**STRING, "description": "Search it all."})
    report = build_report(locked, read_offer(Contract(tools=(tool("find", "Search it all.", schema),))))
    assert "query.description: Search it all." in RENDERERS["text"](report)
