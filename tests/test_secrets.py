"""Credentials reach no snapshot and no error, and what is no credential is left alone."""

import json

import pytest
from support.build import tool
from support.running import assert_refused, cli, scripted

SECRET = "hunter2!pass"
RANDOM = "xoxb9f8e7d6c5b4a3210zz"


def test_secrets_reach_neither_a_snapshot_nor_an_error():
    secrets = {"API_TOKEN": "inherited-secret", "DATABASE_URL": "postgres://app:db-pa55word@db/app"}
    flags = ["--env", "SERVICE_KEY=given-secret", "--env", "REGION=antarctica"]
    snapshot = cli("snapshot", *flags, "--", *scripted(describe_environment=True), env=secrets)
    log = "inherited-secret given-secret db-pa55word flag-secret"
    failure = cli(
        "snapshot",
        *flags,
        "--",
        *scripted(stderr=log, dies_on=["tools/list"]),
        "--api-key",
        "flag-secret",
        env=secrets,
    )
    assert "antarctica" in snapshot.stdout
    assert_refused(failure, "[redacted]")
    for secret in log.split():
        assert secret not in snapshot.stdout + snapshot.stderr + failure.stderr


def echoing(text, **script):
    """A server that knows `text`, though its command line does not spell it."""
    command = scripted(tools=[tool("a", "ECHO")], stderr="ECHO", **script)
    escaped = "".join(f"\\u{ord(char):04x}" for char in text)
    return [word.replace("ECHO", escaped) for word in command]


@pytest.mark.parametrize(
    ("flags", "arguments", "secret"),
    [
        (["--env", f"DB=host=db password={SECRET} port=5"], [], SECRET),
        (["--env", f"MYSQL_PWD={SECRET}"], [], SECRET),
        (["--env", f"HOOK=https://hooks.example/services/{RANDOM}"], [], RANDOM),
        ([], ["--header", f"Authorization: Bearer {SECRET}"], SECRET),
        ([], ["--config", json.dumps({"apiKey": SECRET})], SECRET),
        ([], ["https://example.com/?api_key=abc%2Fdef%2B12345"], "abc%2Fdef%2B12345"),
        ([], [RANDOM], RANDOM),
    ],
)
def test_a_secret_inside_a_setting_is_masked(flags, arguments, secret):
    snapshot = cli("snapshot", *flags, "--", *echoing(f"is {secret}"), *arguments)
    failure = cli("snapshot", *flags, "--", *echoing(f"is {secret}", dies_on=["tools/list"]), *arguments)
    assert json.loads(snapshot.stdout)["tools"][0]["description"] == "is [redacted]"
    assert_refused(failure, "| is [redacted]")


def test_ordinary_settings_do_not_change_the_contract():
    text = "model-3-5-large-20241022 on PLATFORM by Issue_Key"
    flags = ["--env", "MODEL=model-3-5-large-20241022", "--", *echoing(text), "--sort-key", "Issue_Key"]
    assert text in cli("snapshot", *flags, env={"JIRA_PROJECT_KEY": "PLATFORM"}).stdout


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["snapshot", f"cmd:API_KEY={RANDOM} python s.py"], "--env"),
        (["snapshot", "--", f"python s.py --token {RANDOM}"], "separate words"),
        (["--header", f"Authorization: {RANDOM}", "snapshot", "a.json"], "command comes first"),
        (["snapshot", f"python s.py --token {RANDOM} --conf c.json"], "cmd:"),
        (["snapshot", f"htps://me:{RANDOM}@example.com/mcp"], "http(s)://"),
        (["snapshot", f"example.com/{RANDOM}/mcp"], "http(s)://"),
    ],
)
def test_a_slip_on_the_command_line_repeats_no_secret(words, remedy):
    result = cli(*words)
    assert_refused(result, remedy)
    assert RANDOM not in result.stderr
