"""Fuzzes the parsers and matchers that mcpver has written itself. Needs POSIX and the development environment.

    .venv/bin/python scripts/fuzz.py [--seconds 60] [--seed 0] [TARGET...]

A case depends only on its target and its seed. It fails if it raises, disagrees with a second reading,
hangs, or takes far longer for each byte when a piece of it is repeated. Keep finds in tests/end_to_end/test_fuzzed.py.
"""

import argparse
import io
import json
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import yaml
from clients.test_known_clients import BY_HAND, REPAIRED
from helpers.build import compare_tools, is_true_witness, tool
from helpers.client_logs import CLIENT_FORMS, open_opencode_database
from helpers.random_schemas import edited, random_root, slots
from helpers.replaying import both, replayed
from jsonschema import Draft202012Validator
from jsonschema.exceptions import UnknownType
from replay.test_transcripts import FORMS

from mcpver import Contract, McpverError
from mcpver.audit.permissions.mentions import find_old_name_mentions
from mcpver.audit.permissions.server_keys import find_server_keys
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.survey import AuditTarget, survey_rules
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_pairing import find_tool_changes
from mcpver.audit.repair.patch import render_patch
from mcpver.audit.repair.rounds import repair_rules
from mcpver.clients.files import ClientFile
from mcpver.clients.locations import ClientLocations
from mcpver.clients.servers import list_all_servers
from mcpver.config.reading import parse_config
from mcpver.findings.finding import Rename
from mcpver.protocol.event_stream import EventSplitter
from mcpver.protocol.json_rpc import UnreadableMessage, parse_frames, read_lines
from mcpver.replay.results.outcome import read_outcome
from mcpver.replay.transcripts.calls import ServerHints, Transcripts
from mcpver.support.secrets.redaction import Redactor
from mcpver.support.toml_text import parse_toml

PIECES = [
    *"\"'`\\{}[]()<>,:;=.*?|&!#$%@^+-_/ \t\r\n\0\x85\u2028\ufeffé😀01a",
    *("\r\n", '"""', "'''", "/*", "*/", "//", "${{", "}}", "---\n", "- ", "<<: ", "&a ", "*a", "\\u", "\\ud800"),
    *("null", "true", "1e999", "NaN", "9" * 5000, "[]", "{}", '""', "mcp__", "shop", "refund", "data:", "--"),
]  # fmt: skip
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e308, -1e308, 5e-324, 2**63, 10**400, float("nan"), float("inf")),
    *("", "a", "0", "\0", "\ud800", "(", "#", "#/", "²", "9" * 5000, "2027-02-30", "0001-01-01T00:00:00+23:00"),
    *("2027-01-01T10:00:00Z", "3 kg", "$1,200.50", "a1b2c3d4e5f6a7b8", [], {}, [[]], [None], [{}], {"": {}}),
]  # fmt: skip
KEYWORDS = [*Draft202012Validator.VALIDATORS, "default", "description", "$id", "$schema", "$defs", "nullable"]
HANG_SECONDS = 10
SCRATCH = tempfile.TemporaryDirectory()


def mutated(chance, text):
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, other = (chance.randint(0, len(text)) for _ in range(2))
        piece = chance.choice(["", chance.choice(PIECES), text[other : other + chance.randint(1, 40)]])
        text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 2, 9]) :]
    return text


def bent(chance, value):
    """A copy of a JSON value, with one odd value somewhere in it."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        is_edited = isinstance(value, str) and chance.random() < 0.4
        return mutated(chance, value) if is_edited else chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = bent(chance, value[key])
    return copy


def try_text(chance, text, check):
    check(text := mutated(chance, text))
    if chance.random() < 0.05:
        at = chance.randint(0, len(text))
        piece = chance.choice([text[at : at + chance.randint(1, 30)], "".join(chance.sample(PIECES, 2))])
        piece = chance.choice([piece, piece[:1], piece[:2], chance.choice(PIECES)]) or " "
        small, large = (
            seconds_for(check, text[:at] + piece * (size // len(piece)) + text[at:])
            for size in (4_000, 24_000)
        )
        assert large < 0.1 or large < 18 * small, f"superlinear in {piece!r} after {text[:at][-40:]!r}"


def seconds_for(check, text):
    start = time.process_time()
    check(text)
    return time.process_time() - start


def events(chance):
    step = chance.choice([1, 2, 7, 1000])

    def check(text):
        # mcpver forgives a byte order mark before any event, and the standard only before the first.
        text = text[:1] + text[1:].replace("\ufeff", "")
        stream, splitter = text.encode(), EventSplitter()
        found = [e for at in range(0, len(stream), step) for e in splitter.feed(stream[at : at + step])]
        assert stream.startswith(b"".join(event.raw for event in found))
        # As the HTML standard reads a stream.
        expected, data = [], []
        for line in re.split(rb"\r\n|\r|\n", text.removeprefix("\ufeff").encode())[:-1]:
            if not line:
                expected, data = [*expected, b"\n".join(data)] if data else expected, []
            elif line.partition(b":")[0] == b"data":
                data.append(line[5:].removeprefix(b" "))
        assert [e.fields()[b"data"] for e in found if b"data" in e.fields()] == expected, text
        for event in found:
            assert EventSplitter().feed(event.with_data(b"1\n2"))[-1].fields()[b"data"] == b"1\n2", text

    stream = (
        ': alive\n\n: alive\nid: 7\nevent: message\ndata: {"id":1,\ndata:"result":{}}\n\ndata\n\ndata: 2\n\n'
    )
    try_text(chance, stream.replace("\n", chance.choice(["\n", "\r\n", "\r"])), check)


def frames(chance):
    def check(text):
        for line in read_lines(io.BytesIO(text.encode())):
            UnreadableMessage.of(line, line)
            try:
                found, is_batch = parse_frames(line)
                whole = json.loads(line)
            except (ValueError, RecursionError):
                continue
            for frame, value in zip(found, whole if is_batch else [whole], strict=True):
                if frame.method or frame.is_reply:
                    assert frame.id is None or json.dumps(frame.id) == json.dumps(value["id"]), text
                    assert frame.method in ("", value.get("method")), text
                    assert frame.light_body().keys() == frame.body().keys() == value.keys(), text

    message = chance.choice([*FORMS["json-rpc"], *FORMS["json-rpc batches"]])
    try_text(chance, json.dumps(chance.choice([message, bent(chance, message)])), check)


CONFIGS = [(name, re.sub("«.*?»", "", text, flags=re.DOTALL)) for _, name, _, text in (*REPAIRED, *BY_HAND)]
PLACES = ClientLocations()
OLD, NEW = (Contract(tools=(tool("find"), tool(name))) for name in ("refund", "refund_order"))
RENAME = Rename(kind="tool", old="refund", new="refund_order", confidence=1, declared=True)
TARGET = AuditTarget(
    "shop",
    "shop",
    find_tool_changes(OLD, NEW, [RENAME], ManifestDeclarations(), ("shop", "shop")),
    ServerOrigin(),
    ServerOrigin(),
)


def file_of(name, text):
    return ClientFile(PLACES.locate(Path(SCRATCH.name, name)), text, "utf-8")


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(member) for key, member in node.value.items()}
    return [plain(item) for item in node.value] if node.is_list else node.value


def documents(chance):
    name, text = chance.choice(CONFIGS)

    def check(text):
        file = file_of(name, text)
        assert all(0 <= node.start <= node.end <= len(text) for node in file.root.walk()), text
        try:
            expected = {"json": json.loads, "toml": parse_toml}[file.syntax](text)
        except (KeyError, ValueError, RecursionError):
            return
        # The standard parsers also take these.
        if not re.search(r"NaN|[\[{]{200}|\d{400}|[.].{200}", text):
            assert (file.problem, plain(file.root)) == (None, expected), text

    try_text(chance, text, check)


def rules(chance):
    name, text = chance.choice(CONFIGS)

    def check(text):
        files = [file_of(name, text)]
        with suppress(McpverError):
            find_server_keys(list_all_servers(files), files, [ServerOrigin()], {"refund"}, lambda *_: None)
        first = survey_rules(files, TARGET)
        list(find_old_name_mentions(files[0], ["refund"], ["shop"], first.rules))
        for done in repair_rules(files, TARGET, first, grants=True):
            list(render_patch(done))
            remaining = iter(done.after[0].text)
            assert all(char in remaining for char in text), f"a repair deleted text of {text!r}"

    with suppress(ValueError, yaml.YAMLError):
        if name.endswith((".json", ".yaml", ".yml")) and chance.random() < 0.3:
            text = json.dumps(bent(chance, yaml.safe_load(text)))
            return check(text)
    return try_text(chance, text, check)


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
    def check(text):
        path = Path(SCRATCH.name, "calls.jsonl")
        path.write_bytes(text.encode())
        read_transcript(path)

    rows, indent = chance.choice(list(FORMS.values())), chance.choice([None, None, 2])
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


def schemas(chance):
    old = random_root(chance)
    new = edited(chance, old)
    places = [holder[key] for root in (old, new) for holder, key in slots(root)]
    for place in chance.choices([old, new, *places], k=chance.randint(1, 3)):
        value = chance.choice([*ODD_VALUES, *chance.choices([{"$ref": "#"}, random_root(chance), 2], k=12)])
        place[chance.choice([*KEYWORDS, *place])] = json.loads(json.dumps(value))
    side = chance.choice(["inputSchema", "outputSchema"])
    before, after = ([{**tool(), side: schema}] for schema in (old, new))
    for finding in compare_tools(before, after).findings:
        # The second validator has limits of its own, such as numbers beyond a double.
        with suppress(ArithmeticError, RecursionError, re.error, TypeError, AttributeError, UnknownType):
            assert not finding.witness or is_true_witness(finding, old, new), f"false witness: {finding}"
    assert not compare_tools(after, json.loads(json.dumps(after))).findings, "a schema differs from itself"


def redaction(chance):
    secret = "Zq8x7Lm2Vw9Kp4Rt"
    settings = ["password={}", '{{"api_key": "{}"}}', "Authorization: Bearer {}", "db://u:{}@h", "--token {}"]
    line = chance.choice([*settings, "<secret>{}</secret>", "curl -u a:{}", "ghp_{}"]).format(secret)

    def check(text):
        assert secret not in Redactor([]).redacted(f"{text.replace(secret, '')}\n{line}", ""), text
        value = {"arguments": bent(chance, {"a": [text, {"Name": "k", "Value": text}]}), "token": secret}
        redactor = Redactor([])
        redactor.learn(value)
        assert secret not in json.dumps(redactor.redacted(value, "")), value

    try_text(chance, line.replace(secret, "eyJhbGc.sk-a"), check)


def config(chance):
    def check(text):
        with suppress(McpverError):
            parse_config(Path("mcpver.toml"), text)

    stored = Path(sys.path[0], "stored/project-format-1/mcpver.toml")
    try_text(chance, stored.read_text(), check)


TARGETS = {
    f.__name__: f
    for f in (events, frames, documents, rules, transcripts, databases, results, schemas, redaction, config)
}


def hang(*_):
    raise TimeoutError(f"no end after {HANG_SECONDS} s")


def fuzz(name, first_seed, seconds):
    """Prints each kind of failure once, and gives how many kinds there were."""
    kinds, deadline = set(), time.monotonic() + seconds
    for seed in count(first_seed):
        signal.alarm(HANG_SECONDS)
        try:
            TARGETS[name](Random(seed))
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            kind = (last.filename, last.lineno, str(error)[:20] * str(error).startswith("superlinear"))
            if kind not in kinds:
                kinds.add(kind)
                print(
                    f"{name} --seed {seed}: {Path(last.filename).name}:{last.lineno} {error!r:.400}",
                    flush=True,
                )
        finally:
            signal.alarm(0)
        if time.monotonic() > deadline:
            print(f"{name}: {seed - first_seed + 1:,} cases, {len(kinds)} kinds of failure", flush=True)
            break
    return len(kinds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    arguments = parser.parse_args()
    signal.signal(signal.SIGALRM, hang)
    failures = [fuzz(name, arguments.seed, arguments.seconds) for name in arguments.targets]
    sys.exit(any(failures))
