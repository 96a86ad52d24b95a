"""notify, against webhooks on loopback."""

import hmac
from base64 import b64encode

import pytest
from helpers.project import aliased
from helpers.running import assert_refused, http_mock
from standardwebhooks import Webhook

KEY = b"a signing key"
SECRETS = {"ACME_SECRET": f"whsec_{b64encode(KEY).decode()}"}


@pytest.fixture
def world(tmp_path):
    """A project with two webhooks, the status that each answers, and what they received."""
    statuses = {"/acme": 200, "/slack/T0-s3cret": 200}
    with http_mock(lambda e: e.send(statuses[e.path], "", {"Location": "/acme"})) as (url, seen):
        project = aliased(tmp_path)
        project.add('[[webhook]]\nname = "chat"\nurl_env = "SLACK_URL"\nformat = "slack"')
        project.add(f'[[webhook]]\nname = "acme"\nurl = "{url}/acme"\nsecret_env = "ACME_SECRET"')
        yield project, {**SECRETS, "SLACK_URL": f"{url}/slack/T0-s3cret"}, statuses, seen


def test_it_only_previews_without_send(world):
    project, env, _, seen = world
    before = project.files()
    assert "acme: would send" in project.ok("notify", **env)
    assert (seen, project.files()) == ([], before)


def test_one_gets_signed_json_and_the_other_plain_text_blocks(world):
    project, env, _, seen = world
    project.ok("notify", "--send", **env)
    slack, acme = seen
    signed = f"{acme.headers['webhook-id']}.{acme.headers['webhook-timestamp']}.".encode() + acme.body
    assert acme.headers["webhook-signature"] == f"v1,{b64encode(hmac.digest(KEY, signed, 'sha256')).decode()}"
    assert (acme.message["version"], acme.message["moves"][0]["new"]) == ("2.0.0", "track_parcel")
    assert {block["text"]["type"] for block in slack.message["blocks"]} == {"plain_text"}
    assert "get_parcel → track_parcel" in slack.message["blocks"][1]["text"]["text"]


@pytest.mark.parametrize("secret", [SECRETS["ACME_SECRET"], SECRETS["ACME_SECRET"].rstrip("=")])
def test_the_official_verifier_accepts_the_signature(world, secret):
    project, env, _, seen = world
    project.ok("notify", "--send", **env | {"ACME_SECRET": secret})
    assert Webhook(secret).verify(seen[1].body, dict(seen[1].headers))["version"] == "2.0.0"


@pytest.mark.parametrize("secret", ["plain words", b64encode(KEY).decode(), "whsec_" + "no base64!"])
def test_a_secret_in_another_form_is_refused(world, secret):
    project, env, _, seen = world
    result = project.run("notify", "--send", **env | {"ACME_SECRET": secret})
    assert (result.returncode, "acme: failed (its secret" in result.stdout) == (2, True)
    assert secret not in result.stdout + result.stderr
    assert "/acme" not in [exchange.path for exchange in seen]


@pytest.mark.parametrize("status", [500, 302])
def test_a_rerun_sends_only_what_is_missing(world, status):
    project, env, statuses, seen = world
    statuses["/slack/T0-s3cret"] = status
    result = project.run("notify", "--send", **env)
    assert (result.returncode, f"chat: failed (it answered HTTP {status})" in result.stdout) == (2, True)
    assert "s3cret" not in result.stdout + result.stderr + str(project.files())
    statuses["/slack/T0-s3cret"] = 200
    project.ok("notify", "--send", **env)
    project.ok("notify", "--send", **env)
    assert [exchange.path for exchange in seen] == ["/slack/T0-s3cret", "/acme", "/slack/T0-s3cret"]


def test_nothing_goes_out_unsigned_or_unencrypted(world):
    project, _, _, seen = world
    result = project.run("notify", "--send", SLACK_URL="http://hooks.invalid/x")
    assert ("not encrypted" in result.stdout, "ACME_SECRET is not set" in result.stdout, seen) == (
        True,
        True,
        [],
    )


def test_with_nobody_to_notify(tmp_path):
    assert_refused(aliased(tmp_path).run("notify"), "[[webhook]]")
