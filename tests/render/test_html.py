"""The HTML report: what it shows of a change, and that it is safe to open."""

import json
import random
import re
import shlex
from base64 import b64encode
from hashlib import sha256
from xml.etree import ElementTree

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.desk import FIND, REFUND_ORDER
from helpers.project import GET, QUOTE, TRACK, Project
from helpers.reviewing import Reviewer
from helpers.running import cli, write

import mcpver
from mcpver.protocol.profiles import unite_profiles
from mcpver.render.definitions import ChangedDefinitions, DefinitionPair
from mcpver.render.html.report_page import render_html
from mcpver.render.html.side_by_side import render_definitions
from mcpver.render.report import build_diff_report

SECRET = "sesame-1234-abcd"


def parse(markup):
    """Parses the markup as XML, so an element that is not closed fails the test."""
    markup = markup.replace("<br>", "\n")
    markup = re.sub(
        r"<\w[^>]*>", lambda tag: re.sub(r" (open|data-findings|data-blocks)\b", r' \1=""', tag[0]), markup
    )
    return ElementTree.fromstring(markup)


def text_of(element):
    return "".join(element.itertext())


def cards_of(page):
    main = parse(re.search("<main>.*</main>", page, re.DOTALL)[0])
    return {text_of(card.find("h2")): card for card in main.iter("article")}


def texts(element, path):
    return [text_of(found) for found in element.findall(path)]


def edited_rows(element):
    return [tuple(map(text_of, row)) for row in element.findall(".//div[@class='row edited']")]


def contract(*tools, **more):
    return mcpver.Contract(tools=tools, **more)


def page_of(old, new):
    comparison = mcpver.compare(old, new)
    definitions = ChangedDefinitions(old, new, comparison.renames)
    return render_html(build_diff_report(comparison, "old", "new", "breaking", None, definitions.find))


def table_of(old, new):
    return parse(render_definitions(DefinitionPair(old, new), ("Old", "New"), is_open=True))


def test_a_card_has_the_finding_its_witness_and_the_marked_definitions():
    old = tool("find", "Find parcels. Prices are in dollars.", record(limit={**INTEGER, "maximum": 100}))
    new = tool("find", "Find parcels. Prices are in cents.", record(limit={**INTEGER, "maximum": 50}))
    page = page_of(contract(old, GET), contract(new, GET))
    assert re.search("<body><header><h1[^>]*>Needs a major bump: 1 breaking, 1 to review</h1>", page)
    [card] = cards_of(page).values()
    assert [(item.get("data-level"), "data-blocks" in item.attrib) for item in card.iter("li")] == [
        ("breaking", True),
        ("review", False),
    ]
    assert 'now fails: {"limit": ' in text_of(card)
    assert edited_rows(card) == [
        ("", "Prices are in dollars.", "Prices are in cents."),
        ("maximum", "100", "50"),
    ]
    assert (texts(card, ".//del"), texts(card, ".//ins")) == (["dollars", "100"], ["cents", "50"])


def test_a_renamed_tool_and_parameter_stand_beside_their_successors():
    card = cards_of(page_of(contract(GET), contract(TRACK)))["get_parcel → track_parcel"]
    assert edited_rows(card) == [
        ("name", '"get_parcel"', '"track_parcel"'),
        ("id → parcel_id", "", ""),
        ("required", '["id"]', '["parcel_id"]'),
    ]


def test_added_and_removed_definitions_and_the_instructions_are_shown():
    old, new = contract(QUOTE, instructions="Be brief."), contract(GET, instructions="Be brief. Never ask.")
    cards = cards_of(page_of(old, new))
    assert ("description", QUOTE["description"]) in edited_rows(cards["quote"])
    assert ("description", GET["description"]) in edited_rows(cards["get_parcel"])
    assert cards["get_parcel"].find("details[@open]") is not None
    assert edited_rows(cards["server"]) == [("", "", "Never ask.")]


def test_each_profile_shows_its_own_definition():
    limited = {**QUOTE, "inputSchema": record("weight", weight=STRING)}
    old = unite_profiles(contract(QUOTE), {"lite": contract(QUOTE)})
    new = unite_profiles(contract(QUOTE), {"lite": contract(limited)})
    page = page_of(old, new)
    card = cards_of(page)["quote"]
    assert texts(card, "details/summary") == ["Definition, for profile lite"]
    assert edited_rows(card) == [("required", "[]", '["weight"]')]
    assert f'<option value="{card.find(".//li").get("data-profiles")}">lite</option>' in page


@pytest.mark.parametrize(
    ("old", "new", "row"),
    [
        ({"default": 1}, {"default": "1"}, ("default", "1", '"1"')),
        ({"default": 1}, {"default": True}, ("default", "1", "true")),
        ({"a": 1, "default": None}, {"a": 1}, ("default", "null", "")),
        ({"description": "a b"}, {"description": "a\nb"}, ("description", '"a b"', r'"a\nb"')),
        ({"anyOf": [STRING]}, {"anyOf": [INTEGER, STRING]}, ("type", "", '"integer"')),
    ],
)
def test_a_difference_that_is_easy_to_miss_has_its_row(old, new, row):
    assert edited_rows(table_of(old, new))[-1] == row


def test_invisible_characters_stand_out():
    table = table_of({"description": "Find."}, {"description": "Find.\u200b\u202e \U000e0041 \u3164 <b>"})
    assert texts(table, ".//mark") == [r"\u200b\u202e", r"\U000e0041", r"\u3164"]
    assert "<b>" in text_of(table)


def random_value(rng, depth):
    kind = rng.randrange(4 if depth else 2)
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {
            key: random_value(rng, depth - 1)
            for key in rng.sample(["a", "b", "description"], rng.randrange(3))
        }
    return f"word{rng.randrange(4)}" if kind else rng.choice([None, True, 1, ""])


def test_each_side_has_all_of_its_own_words_and_only_a_difference_is_marked():
    rng = random.Random(17)
    for _ in range(500):
        old, new = ({"value": random_value(rng, 3)} for _ in range(2))
        table = table_of(old, new)
        for side, value in (("old", old), ("new", new)):
            shown = " ".join(texts(table, f".//div[@class='{side}']"))
            assert sorted(re.findall(r"word\d", shown)) == sorted(re.findall(r"word\d", json.dumps(value)))
        assert bool(edited_rows(table)) == (
            json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)
        )


def test_the_page_is_the_same_each_time_and_allows_only_its_own_style_and_script(tmp_path):
    old, new = write(tmp_path / "old.json", [GET, QUOTE]), write(tmp_path / "new.json", [TRACK])
    first = cli("diff", old, new, "--format", "html", env={"PYTHONHASHSEED": "1"})
    cli("diff", old, new, "--write", f"html={tmp_path / 'page.html'}", env={"PYTHONHASHSEED": "2"})
    page = first.stdout
    assert (first.returncode, page) == (1, (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "default-src 'none'" in page
    assert not re.search(r"src=|url\(|href=\"[^#]|https?:", page)
    for tag in ("style", "script"):
        [content] = re.findall(f"<{tag}>(.*?)</{tag}>", page, re.DOTALL)
        assert f"{tag}-src 'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'" in page


def test_the_commands_on_a_page_of_check_resolve_their_findings(tmp_path):
    def sized(name, description):
        return tool(
            name, schema=record(width={"description": description}, depth={"description": description})
        )

    names = ("quote", "book", "pack")
    project = Project.started(tmp_path, *(sized(name, "The size of the box.") for name in names))
    project.serve(*(sized(name, "The outer size of the parcel, if it is known.") for name in names))

    def read_page():
        return project.run("check", "--format", "html").stdout

    for command in texts(cards_of(read_page())["quote"], ".//code[@class='command']"):
        project.ok(*shlex.split(command)[1:])
    page = read_page()
    assert [name for name, card in cards_of(page).items() if card.findall(".//li[@data-blocks]")] == [
        "book",
        "pack",
    ]
    assert "signed off by approval" in text_of(cards_of(page)["quote"])
    project.ok(*shlex.split(re.search('id="shared".*?"command">(.*?)<', page, re.DOTALL)[1])[1:])
    assert "Passes: " in read_page()


def test_a_page_of_status_shows_what_is_offered_without_its_secrets(tmp_path):
    user = Reviewer(tmp_path, is_wrapped=False)
    entry = {"command": user.launch[0], "args": user.launch[1:], "env": {"API_TOKEN": SECRET}}
    user.write(".mcp.json", {"mcpServers": {"shop": entry}})
    user.offer({**FIND, "title": f"Uses {SECRET}"}, REFUND_ORDER)
    page = user.mcpver("status", "--connect", "--format", "html").stdout
    cards = cards_of(page)
    assert list(cards) == ["shop: refund → refund_order", "shop: find"]
    assert SECRET not in page
    assert edited_rows(cards["shop: find"]) == [("title", "", '"Uses [redacted]"')]
    assert texts(cards["shop: find"], ".//div[@class='row titles']/div") == ["", "Approved", "Offered"]
    assert all("data-blocks" in item.attrib for card in cards.values() for item in card.iter("li"))
    [command] = texts(cards["shop: find"], ".//code[@class='command']")
    user.accept(*shlex.split(command)[2:])
    assert list(user.fingerprints()) == ["refund"]
