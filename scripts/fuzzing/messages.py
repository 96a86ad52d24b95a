"""Event streams, JSON-RPC messages, and the search for secrets in them."""

import io
import json
import re

from replay.test_transcripts import FORMS

from fuzzing.mutation import bent, try_text
from mcpver.protocol.event_stream import EventSplitter
from mcpver.protocol.json_rpc import UnreadableMessage, parse_frames, read_lines
from mcpver.support.secrets.redaction import Redactor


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
