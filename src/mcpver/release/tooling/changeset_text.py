"""Writes the text of the changeset that carries a release's notes."""

import json

from mcpver.release.tooling.changesets import Changeset
from mcpver.support.bump import Bump

# These keep Prettier off the notes in any configuration, and mark the part that is written anew each time.
_START = "<!-- prettier-ignore-start -->"
_END = "<!-- prettier-ignore-end -->"
_SUMMARIES = {
    "major": "Breaking changes to the MCP interface.",
    "minor": "Compatible changes to the MCP interface.",
    "patch": "Small changes to the MCP interface.",
}


def format_changeset(package: str, request: Bump, bump: Bump, notes: str, earlier: Changeset | None) -> str:
    """Gives a changeset that asks for `request`, for changes that need `bump`. `notes` is Markdown.

    What a person added to the `earlier` version of the file, around the notes, is kept.
    """
    earlier = earlier or Changeset({}, "")
    before, _, rest = earlier.text.partition(_START)
    summary, after = before.strip(), rest.rpartition(_END)[2].strip() if _END in rest else ""
    if not summary or summary in _SUMMARIES.values():
        summary = _SUMMARIES[bump]
    requests = earlier.requests | {package: request}
    # Prettier would otherwise change the quotes under `singleQuote`.
    lines = [f"# prettier-ignore\n{json.dumps(name)}: {level}\n" for name, level in requests.items()]
    parts = [f"---\n{''.join(lines)}---", summary, _START, _drop_title(notes), _END, after]
    return "\n\n".join(filter(None, parts)) + "\n"


def _drop_title(notes: str) -> str:
    """The changelog has its own heading for the version."""
    title, _, rest = notes.partition("\n")
    return (rest if title.startswith("#") else notes).strip()
