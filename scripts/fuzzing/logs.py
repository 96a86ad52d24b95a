"""The readers of transcripts and of clients' logs, and the comparison of results."""

import json
from contextlib import suppress
from pathlib import Path
from random import Random

from helpers.client_logs import CLIENT_FORMS, open_opencode_database
from helpers.replaying import both, replayed
from replay.test_transcripts import FORMS

from fuzzing.mutation import SCRATCH, bent, try_text
from mcpver import McpverError
from mcpver.replay.results.outcome import read_outcome
from mcpver.replay.transcripts.calls import ServerHints, Transcripts


def read_transcript(path):
    with suppress(McpverError):
        _, calls = Transcripts([str(path)]).read_with(list, ServerHints(None, ["parcels"], ["get"]))
        for call in calls:
            assert isinstance(call.arguments, dict)
            read_outcome(call.reply or {}, is_rendered=call.is_rendered, separator=call.text_separator)


def databases(chance):
    path = Path(SCRATCH.name, "opencode.db")
    path.unlink(missing_ok=True)
    parts = [json.dumps(bent(chance, row["part"])) for row in CLIENT_FORMS["opencode run"]]
    open_opencode_database(path, *parts).close()
    data = bytearray(path.read_bytes())
    # Most of a page is zeros, which SQLite never reads.
    used = [offset for offset, byte in enumerate(data) if byte]
    for offset in chance.sample(used, chance.choice([0, 1, 3, 10])):
        data[offset] = chance.randrange(256)
    path.write_bytes(data)
    read_transcript(path)


def transcripts(chance):
    try_transcript(chance, list(FORMS.values()))


def client_logs(chance):
    """The logs of Codex, Copilot CLI, Gemini CLI and OpenCode."""
    try_transcript(chance, list(CLIENT_FORMS.values()))


def try_transcript(chance, forms):
    def check(text):
        path = Path(SCRATCH.name, "calls.jsonl")
        path.write_bytes(text.encode())
        read_transcript(path)

    rows, indent = chance.choice(forms), chance.choice([None, None, 2])
    rows = [bent(chance, row) if chance.random() < 0.4 else row for row in rows]
    text = "".join(
        f"{row if isinstance(row, str) and row.isascii() else json.dumps(row, indent=indent)}\n"
        for row in rows
    )
    try_text(chance, text, check)


def results(chance):
    def page(n):
        rows = [{"id": f"a{n}{i}", "kg": n + i, "at": f"2027-01-0{i + 1}", "is": "sent"} for i in range(4)]
        return {"items": rows, "total": 4, "note": f"It weighs {n} kg", "next": None}

    wrap = chance.choice([both, lambda value: {"content": [{"type": "text", "text": json.dumps(value)}]}])
    options = {"diff_mode": "exact"} if chance.random() < 0.2 else {"is_rendered": chance.random() < 0.3}

    def side(n, seed):
        # The same edit on each call, as a change of the server would make.
        return wrap(bent(Random(seed), page(n))) if seed % 5 else bent(Random(seed), wrap(page(n))) or wrap(n)

    def compared(old, new):
        pairs = [(side(n, old), side(n, new)) for n in range(1, 7)]
        rows = [("find", {"limit": n}, *pair) for n, pair in enumerate(pairs) if isinstance(pair[1], dict)]
        return replayed(rows, **options)[0] if rows else []

    old, new = chance.getrandbits(30), chance.getrandbits(30)
    compared(old, new)
    found = [] if options.get("is_rendered") else compared(old, old)
    assert not found, f"a result differs from itself: {found[0].message}"
    try_text(
        chance,
        "Found 3 of 12.5 kg, on 2027-01-01",
        lambda text: replayed([("find", {}, both(text), both(f"{text}1"))]),
    )
