"""How an edited text is shown."""

import random
import re

import pytest
from helpers.build import compare_tools, tool
from markdown_it import MarkdownIt

from mcpver.diff.wording import terms
from mcpver.findings.finding import TextEdit
from mcpver.render.ci import render_github, render_junit, render_sarif
from mcpver.render.edit_lines import format_edit_lines, list_edit_lines
from mcpver.render.markdown import render_markdown
from mcpver.render.report import build_diff_report
from mcpver.render.sentence_comparison import compare_sentences
from mcpver.render.text import TextLayout, render_text

PIECES = [
    "Find",
    "parcels",
    "by",
    "id.",
    "Max 5.",
    "e.g.",
    "\n- item",
    "```",
    "\n",
    "(a)",
    "。",
    "\u00a0",
    "never!",
]


def show(old, new, extent="changes"):
    return format_edit_lines(list_edit_lines(TextEdit(old, new), extent))


def report_edit(old, new):
    comparison = compare_tools([tool("quote", old)], [tool("quote", new)])
    return build_diff_report(comparison, "old", "new", "review", None)


def squeeze(text):
    return re.sub(r"[ \n]", "", text)


def test_an_edited_sentence_stands_above_what_it_became():
    old = "Price a parcel. It is quick. The value is in dollars. Needs a login. Returns one quote."
    new = "Price a parcel. It is quick. The value is in cents. Returns one quote.\n- Never cache it"
    assert show(old, new) == [
        "- The value is in dollars.",
        "+ The value is in cents.",
        "- Needs a login.",
        "= Returns one quote.",
        "+ • Never cache it",
    ]
    assert show(old, new, "whole")[:2] == ["= Price a parcel.", "= It is quick."]


def test_both_versions_of_a_long_sentence_are_cut_at_the_same_words():
    before, after = (" ".join(f"{letter}{number}" for number in range(20)) for letter in "ab")
    assert show(f"{before} {after}", f"{before} not {after}") == [
        "- … a15 a16 a17 a18 a19 b0 b1 b2 b3 b4 …",
        "+ … a15 a16 a17 a18 a19 not b0 b1 b2 b3 b4 …",
    ]


def test_only_a_brief_view_cuts_what_was_removed():
    old = " ".join(f"Rule {number} holds." for number in range(20))
    assert show(old, "", "brief")[-2:] == ["- Rule 5 holds.", "- … and 14 more sentences"]
    assert len(show(old, "")) == 20


def test_the_pairs_hold_both_texts_and_every_new_word_is_shown():
    for seed in range(300):
        chance = random.Random(seed)
        old = chance.choices(PIECES, k=chance.randrange(60))
        new = list(old)
        marks = [f"new{number}x" for number in range(3)]
        for mark in marks:
            position = chance.randint(0, len(new))
            new[position:position] = [mark, *chance.choices(PIECES, k=2)]
        new = [piece for piece in new if piece in marks or chance.random() < 0.9]
        old, new = " ".join(old), " ".join(new)
        pairs = compare_sentences(old, new)
        assert squeeze("".join(run.text for pair in pairs for run in pair.old)) == squeeze(old)
        assert squeeze("".join(run.text for pair in pairs for run in pair.new)) == squeeze(new)
        added = "".join(line for line in show(old, new, "brief") if line.startswith("+ "))
        assert all(mark in added for mark in marks)
        whole = [line.text for line in list_edit_lines(TextEdit(old, new), "whole") if line.kind != "removed"]
        assert squeeze("".join(whole)).replace("•", "-") == squeeze(new)


def test_a_very_long_text_is_paired_with_a_linear_number_of_comparisons(monkeypatch):
    calls, measure = [], terms.dice_similarity
    monkeypatch.setattr(terms, "dice_similarity", lambda *sets: calls.append(1) or measure(*sets))
    old = [f"Item{number} has part{number} and piece{number}." for number in range(2_000)]
    new = ["A first line.", *old[:-1], "Item1999 has part1999 and piece1999 too."]
    assert [line[0] for line in show(" ".join(old), " ".join(new))] == ["+", "=", "-", "+"]
    assert len(calls) <= 50 * len(old)


def test_colour_emphasises_only_the_changed_words():
    text = render_text(report_edit("A price in dollars.", "A price in cents."), TextLayout(colour=True))
    assert re.findall(r"\x1b\[1;7;3\dm(.*?)\x1b", text) == ["dollars", "cents"]


def test_every_row_of_a_wrapped_sentence_has_its_mark():
    text = render_text(report_edit("Old.", "to resolve: " * 40), TextLayout(width=60))
    rows = [row for row in text.splitlines() if "resolve" in row and "description" not in row]
    assert len(rows) > 5
    assert all(row.startswith("      + ") and len(row) <= 60 for row in rows[-6:])


@pytest.mark.parametrize(
    "text", ["```\n# Title\n<img src=x>", "a\n````\n~~~\n[x](y)", "a\u2028```\x1b[2J", "``` " * 90]
)
def test_no_text_ends_its_diff_block(text):
    def list_tokens(new):
        tokens = MarkdownIt().parse(render_markdown(report_edit("Price a parcel.", new)))
        return [(token.type, token.info) for token in tokens]

    assert ("fence", "diff") in list_tokens(text)
    assert list_tokens(text) == list_tokens("Something else entirely.")


@pytest.mark.parametrize("render", [render_github, render_junit, render_sarif, render_markdown])
def test_every_format_has_the_old_and_the_new_sentence(render):
    text = render(report_edit("A price in dollars.", "A price in cents."))
    assert re.search(r"- A price in dollars\..{1,4}\+ A price in cents\.", text, re.DOTALL)
