"""Builds Slack messages from untrusted text."""

from mcpver.render.escaping import printable
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import shorten

# Slack refuses a section of more than 3,000 characters, and a message of more than 50.
_SLACK_TEXT = 2_900
_SLACK_BLOCKS = 45


def build_slack_message(summary: str, paragraphs: list[list[str]], more: str) -> JsonObject:
    """Builds a message of plain-text blocks, in which nothing that a server wrote can become a link or mention.

    If the paragraphs do not fit, the text `more` stands for the rest.
    """
    texts: list[str] = []
    for paragraph in paragraphs:
        texts.append("")
        for line in (shorten(printable(line), _SLACK_TEXT) for line in paragraph if line):
            if len(texts[-1]) + len(line) > _SLACK_TEXT:
                texts.append("")
            texts[-1] += f"{line}\n"
    texts = [text for text in texts if text]
    if len(texts) > _SLACK_BLOCKS:
        texts[_SLACK_BLOCKS:] = [more]
    fallback = printable(summary)
    return {
        "text": fallback.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
            for text in texts
        ],
    }
