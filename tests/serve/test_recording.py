"""--record, and the redaction of credentials."""

import json
import random
import stat

import pytest
from helpers.clients import HttpClient, StdioClient, http_proxy, proxy
from helpers.running import http_mock, scripted

from mcpver.serve.runtime.recording import Recorder
from mcpver.support.json_value import parse_json_exactly
from mcpver.support.secrets.redaction import Redactor

# Put together here, so that no scanner takes this file for a leak.
RUN = "A1b2C3d4" * 5
SHAPES = [
    *(
        prefix + RUN
        for prefix in ("ghp_", "github_pat_", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-", "glpat-", "AIza")
    ),
    "AKIA" + "A1B2" * 4,
    f"eyJ{RUN}.{RUN}.{RUN}",
    f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{RUN}\n-----END RSA PRIVATE KEY-----",
]


def redacted(value):
    redactor = Redactor([])
    redactor.learn(value)
    return json.dumps(redactor.redacted(value, ""))


@pytest.mark.parametrize("secret", SHAPES)
def test_a_credential_is_known_by_its_shape(secret):
    assert (
        redacted({"note": f"use {secret} here", secret: 1})
        == '{"note": "use [redacted] here", "[redacted]": 1}'
    )


@pytest.mark.parametrize(
    "value",
    [
        *(
            {key: "hunter22"}
            for key in ("password", "apiKey", "X-Api-Key", "client_secret", "Authorization", "api_keys")
        ),
        {"a": [{"credentials": {"user": "hunter22"}}]},
        {"headers": [{"name": "Cookie", "value": "hunter22"}]},
        {"token": "hunter22", "echo": "you sent hunter22"},
        json.dumps({"a": json.dumps({"password": "x hunter22"})}),
        'saved {"password": "x hunter22"}',
        "{'password': 'x hunter22'}",
        "postgres://me:hunter22@db/x",
        "https://h/?a=1&access_token=hunter22&b=2",
        "curl -H 'Authorization: Bearer hunter22'",
        "Cookie: a=1; b=hunter22",
        "mysql --password hunter22",
        {"args": ["-v", "--password", "hunter22"]},
        {"headers": [["X-Api-Key", "hunter22"]]},
        {"ParameterKey": "DbPassword", "ParameterValue": "hunter22"},
        {"Name": "DB_PASSWORD", "Value": "hunter22"},
        "https://hunter22abcdef0123456789@example.com/x",
        "curl -u admin:hunter22 x",
        "<wsse:Password>hunter22</wsse:Password>",
        "CREATE USER me WITH PASSWORD 'a hunter22'",
        "user: me\n  password: correct horse hunter22\n",
        "env:\n  DB_PASSWORD=hunter22\n",
    ],
)
def test_a_credential_is_known_by_its_name(value):
    assert "hunter22" not in redacted(value)


def test_what_a_replay_needs_stays():
    value = {
        "key": "Enter",
        "issue_key": "A-1",
        "nextPageToken": RUN,
        "max_tokens": 5,
        "author": "me",
        "auth": True,
        "id": "3f2b8c1e-7a4d-4e0b-9c55-0d1e2f3a4b5c",
        "sha": "ab12" * 10,
        "json": '{ "a": 1.0 }',
        "text": "Basic information on the bearer of task-management-and-planning-tools. Sort key: name",
    }
    value |= {
        "code": "def login(password: str):\n    token = get_token(user)",
        "fields": ["password", "token"],
    }
    assert redacted(value) == json.dumps(value)


def test_plain_words_in_a_login_are_not_taken_out_of_the_rest():
    rest = {"content": [{"type": "resource", "text": "administrator"}]}
    login = {"credentials": {"type": "resource", "user": "administrator"}, "token": "text"}
    assert json.loads(redacted([login, rest]))[1] == rest


def test_a_recording_is_private_redacted_and_rotated(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_text("cut off")
    server = scripted(
        replies={"tools/call": {"result": {"content": [{"type": "text", "text": "own-value-1 " * 20}]}}}
    )
    command = proxy("--record", path, "--record-size", "0.002", "--", *server)
    with StdioClient(command, cwd=tmp_path, env={"SERVICE_TOKEN": "own-value-1"}) as client:
        client.open()
        for number in range(6):
            assert "own-value-1" in json.dumps(client.call("t", n=number, password="hunter22"))
        assert client.hang_up() == 0
    files = sorted(tmp_path.glob("calls*"), reverse=True)
    assert len(files) > 1
    assert all(stat.S_IMODE(file.stat().st_mode) == 0o600 and file.stat().st_size < 2_098 for file in files)
    first, *lines = "".join(file.read_text() for file in files).splitlines()
    records = [json.loads(line) for line in lines]
    assert (first, [r["arguments"] for r in records]) == (
        "cut off",
        [{"n": n, "password": "[redacted]"} for n in range(6)],
    )
    assert records[0]["redacted"] == ["/arguments/password", "/result/content/0/text"]


def test_the_callers_own_credential_is_redacted(tmp_path):
    def respond(exchange):
        exchange.serve(
            {"replies": {"tools/call": {"error": {"code": 1, "message": "opaque-one has expired"}}}}
        )

    with http_mock(respond) as (url, _), http_proxy(url, "--record", "calls.jsonl", cwd=tmp_path) as running:
        HttpClient(running.url, headers={"Authorization": "Bearer opaque-one"}).request(
            "tools/call", {"name": "t"}
        )
    assert json.loads((tmp_path / "calls.jsonl").read_text())["error"]["message"] == "[redacted] has expired"


@pytest.mark.parametrize(
    "name", ["SECRET_KEY_BASE", "secretString", "private_key_pem", "API_KEY_WORK", "DB_PW", "PGPASSWORD"]
)
def test_a_name_marks_a_credential_in_any_spelling(name):
    assert json.loads(redacted({name: "abc"})) == {name: "[redacted]"}
    assert json.loads(redacted(f"set {name}=abc now")) == f"set {name}=[redacted] now"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://me:{}@db/x?user=a@b", "p@ss"),
        ("postgres://me:{}@db/x", "a/b@c/d#e"),
        ("https://me:{}@example.com/x", "123/abc"),
        ("Password={};Server=db", "two words"),
        ("smtp://me@example.com:{}@mail:25", "abc"),
        ("Server=db;Password={};Encrypt=true", "two words, more"),
        ("db:\n  password: |\n    {}\n  port: 5", "one\n\n    two"),
        ("private_key: >-\r\n  {}\r\nport: 5", "one\r\n  two"),
        ("- password: {}\n  port: 5", "it's two"),
        ("env:\n  - name: DB_PASSWORD\n    value: {}\n  - name: PORT\n    value: 5", "one two"),
    ],
)
def test_all_of_a_credential_goes_and_nothing_else(text, secret):
    assert json.loads(redacted(text.format(secret))) == text.format("[redacted]")


@pytest.mark.parametrize(
    ("field", "member"),
    [
        ({"element": "Password field", "ref": "e1"}, "text"),
        ({"element": "The API key box in the dialog"}, "text"),
        ({"selector": "input[name=password]"}, "value"),
        ({"name": "Confirm password", "type": "textbox"}, "value"),
    ],
)
def test_what_is_typed_into_a_secret_field_is_redacted(field, member):
    call = [{**field, member: "sunflower"}, "fill('sunflower')", {"element": "Search box", "text": "roses"}]
    assert json.loads(redacted(call)) == [{**field, member: "[redacted]"}, "fill('[redacted]')", call[2]]


def test_facts_about_credentials_stay():
    value = {"token_type": "mac", "secret_name": "db", "password_policy": "long", "pass_rate": 3}
    value |= {"url": "http://localhost:3000/@me?to=a@example.com", "image": "example/mcp-auth:1.2"}
    assert redacted(value) == json.dumps(value)


def test_numbers_and_half_an_emoji_are_recorded_as_they_came(tmp_path):
    path, warnings = tmp_path / "calls.jsonl", []
    recorder = Recorder(path, 2**20, [], warnings.append)
    number = "1234567890.123456789012"
    for memo in ("whole", "cut \ud83d"):
        inner = json.dumps(f'{{"token": "abc", "n": {number}}}')
        arguments = f'{{"amount": {number}, "memo": {json.dumps(memo)}, "inner": {inner}}}'
        recorder.add({"name": "pay", "arguments": parse_json_exactly(arguments.encode())}, ())
    recorder.close()
    inner = f'{{"token":"[redacted]","n":{number}}}'
    assert [json.loads(line, parse_float=str)["arguments"] for line in path.read_text().splitlines()] == [
        {"amount": number, "memo": memo, "inner": inner} for memo in ("whole", "cut \ud83d")
    ]
    assert warnings == []


def test_closing_writes_a_call_that_is_larger_than_the_queue(tmp_path, monkeypatch):
    monkeypatch.setattr("mcpver.serve.runtime.recording._MAX_WAITING_BYTES", 100)
    path, rows = tmp_path / "calls.jsonl", [{"id": number} for number in range(20_000)]
    recorder = Recorder(path, 2**30, [], pytest.fail)
    recorder.add({"name": "put", "arguments": {"rows": rows}}, ())
    recorder.close()
    assert json.loads(path.read_text())["arguments"] == {"rows": rows}


def test_any_password_of_a_database_url_is_redacted_whole():
    chance = random.Random(1)
    for _ in range(500):
        password = "".join(chance.choices("abXY@:$#%!&*+-_.", k=chance.randint(1, 12))) + chance.choice(
            ["", "/a"]
        )
        assert redacted(f"see db://me:{password}@db/x now") == '"see db://me:[redacted]@db/x now"', password
