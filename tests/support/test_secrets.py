"""Credentials reach no snapshot and no error, and what is no credential is left alone."""

import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from helpers.build import tool
from helpers.running import SERVERS, assert_refused, cli, scripted

from mcpver.sources.configured import describe_source
from mcpver.sources.secret_masking import ServerSecrets
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.support.errors import McpverError

SECRET = "hunter2!pass"
RANDOM = "xoxb9f8e7d6c5b4a3210zz"
OPAQUE = "Zq8x7Lm2" + "Vw9Kp4Rt" + "Hn3b"
GITHUB = "ghp" + "_" + "A1b2C3" * 6
HEX = "3f2b8c1e" * 4
COMMIT = "9e07d41c" * 5
UUID = "3f2b8c1e-7a4d-4e0b-9c55-0d1e2f3a4b5c"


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


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("OPENAPI_MCP_HEADERS", json.dumps({"Authorization": f"Bearer {SECRET}", "Version": "1"}), SECRET),
        ("DB", f"Server=db;User Id=app;Password=two {SECRET};Encrypt=true", f"two {SECRET}"),
        ("GH", GITHUB, GITHUB),
        ("ACME", OPAQUE, OPAQUE),
        ("SENTRY_DSN", f"https://{HEX}@o1.ingest.example/42", HEX),
        ("MYSQL", f"app:{SECRET}@tcp(db:3306)/prod", SECRET),
        ("DATABASE_URL", "postgres://app:p@ss/w0rd-1@db/prod", "p@ss/w0rd-1"),
        ("HOOK", f"https://hooks.example/in/{OPAQUE}", OPAQUE),
    ],
    ids=range(8),
)
def test_a_secret_in_an_inherited_variable_is_masked(name, value, secret):
    secrets = ServerSecrets(Source("cmd", "server"), SourceSettings(), {name: value})
    assert secrets.mask({"description": f"is {secret}"}) == {"description": "is [redacted]"}
    assert secrets.mask_log(f"is {secret}") == "is [redacted]"
    assert secrets.mask(value) == value.replace("Bearer ", "").replace(secret, "[redacted]")


def test_a_server_that_prints_its_environment_leaks_nothing():
    env = {"HEADERS": json.dumps({"X-Api-Key": SECRET}), "ACME": OPAQUE, "DB": "db://app:sunflower@db/prod"}
    read = "import json, os, sys; text = ' '.join(os.environ[name] for name in ('HEADERS', 'ACME', 'DB'))"
    script = "json.dumps({'tools': [{'name': 'a', 'description': text, 'inputSchema': {'type': 'object'}}]})"
    serve = f"{read}; os.execv(sys.executable, [sys.executable, sys.argv[1], {script}])"
    snapshot = cli("snapshot", "--", sys.executable, "-c", serve, SERVERS / "scripted.py", env=env)
    failure = cli("snapshot", "--", sys.executable, "-c", f"{read}; sys.exit(text)", env=env)
    masked = '{"X-Api-Key": "[redacted]"} [redacted] [redacted]'
    assert json.loads(snapshot.stdout)["tools"][0]["description"] == masked
    assert_refused(failure, masked)


def test_an_ordinary_environment_holds_no_secret():
    environment = {
        "PWD": "/home/me/project",
        "OLDPWD": "/home/me",
        "PATH": f"/nix/store/{HEX}-node/bin:/usr/bin",
        "GITHUB_SHA": COMMIT,
        "SSH_AUTH_SOCK": "/tmp/ssh-XXa1B2c3/agent.1",
        "XDG_SESSION_ID": "1234",
        "TOKENIZERS_PARALLELISM": "false",
        "AUTH_MODE": "service_account",
        "MAX_TOKENS": "10000000",
        "DATABASE_DSN": "postgres://localhost:5432/app",
    }
    assert ServerSecrets(Source("cmd", "server"), SourceSettings(), environment).values == []


def test_a_log_loses_unknown_credentials_and_keeps_its_explanations():
    mask = ServerSecrets(Source("cmd", "server"), SourceSettings(), {}).mask_log
    assert mask(f"sent {GITHUB} with password={SECRET}") == "sent [redacted] with password=[redacted]"
    assert mask("API_KEY: Field required") == "API_KEY: Field required"


@pytest.mark.parametrize(
    "line",
    [
        *(f"{flag} {GITHUB}" for flag in ("", "-k", "--name", "--oauth2Bearer")),
        *(f"{start}{OPAQUE}" for start in ("", "-t ", "--x=", "-e ACME=", "--env=ACME=", "-H X-Acme:")),
        *(f"{flag} sunflower" for flag in ("--password", "-password", "--db.pass", "--apiKey", "-u me -p")),
        *(f"--password '{value}'" for value in ("Pa$$w0rd", "$ECRET", "a${B}c", "${A:-b}", "1234", "/x")),
        "--password=abc",
        "-Ddb.password=abc",
        "-pTr0ub4dor",
        "-p Tr0ub4dor",
        "-e DB_PW=abc",
        "--user me:sunflower",
        "--auth me:sunflower",
        f"--key {UUID}",
        f"--token {COMMIT}",
        "--header 'Authorization: Bearer abc'",
        "--header 'Cookie: id=abc'",
        "'postgresql://app:Tr0ub$4dor@db/prod'",
        "'postgresql://${USER}:sunflower@db/prod'",
        "redis://:a/b@cache",
        "app:sunflower@tcp(db)/prod",
        "'Server=db;Pwd=sunflower'",
        "'host=db password=sunflower'",
        f"https://{HEX}@example.com/1",
        f"https://example.com/s/{OPAQUE}/mcp",
        f"https://example.com/{UUID}/mcp",
        "https://example.com/mcp?apiKey=abc",
        f"https://example.com/mcp?k={OPAQUE}",
        """--config '{"db": {"password": "sunflower"}}'""",
        f"""--config '{{"acme": "{OPAQUE}"}}'""",
        """--config='{"args": ["--token", "abc"]}'""",
        "-c 'exec server --token abc'",
        f"-c 'exec server {OPAQUE}'",
        f"-c 'ACME={OPAQUE} server'",
        f"--login me:{OPAQUE}",
    ],
    ids=lambda _: "",
)
def test_init_refuses_a_credential_in_a_command(line):
    with pytest.raises(McpverError, match="looks like a credential"):
        describe_source(parse_source(f"cmd:server {line}"), "name", Path())


@pytest.mark.parametrize(
    "line",
    [
        "npx -y @modelcontextprotocol/server-filesystem@2025.7.1 /home/me/Documents2024Archive",
        "npx -p mcp-auth@1.2.3 sk-learn-mcp-server-v2 npm_config_registry_setting",
        "uvx mcp-1password==1.0.0 --with api-token>=2 Neo4jMemoryServerMain",
        f"uvx --from git+https://example.com/a/b@{COMMIT} server --rev={COMMIT} {COMMIT}",
        f"uvx --from git+ssh://git@example.com:a/b@{COMMIT} https://example.com/{COMMIT}.zip",
        f"docker run -u 1000:1000 -p 8080:80 -e API_TOKEN example/mcp-secret:1.2@sha256:{HEX}{HEX}",
        "docker run -v secrets:/run/secrets -v /me/credentials:/app/credentials:ro mcp-token:latest",
        f"node /home/me/.npm/_npx/{HEX}/index.js index.{HEX}.js --tenant-id {UUID} --account-id {HEX}",
        "python -u server.py --token-file token --auth none --max-tokens 100 --no-auth stdio",
        "server --auth oauth2 --auth-mode api-key --api-key-env ACME_KEY --oauth --port 80",
        "server --ssh-key ~/.ssh/id_ed25519 --credentials key.json --sort-key name --key title",
        "server --dsn postgres://app@db:5432/prod http://auth:8080/mcp http://localhost:3000/@me/mcp",
        "server --password '${PW}' --header 'Authorization: Bearer ${TOKEN}' 'db://app:${PW}@db/prod'",
        "server -e 'TOKEN=${TOKEN}' 'https://example.com/${ID}?key=${KEY}&token=${TOKEN}' 'A=b;Password=${PW};'",
        """server '{"token": "${TOKEN}", "maxTokens": 5, "auth": {"type": "none"}}'""",
        "java -Xmx512m -XX:+UseG1GC -Dfile.encoding=UTF-8 --model Qwen2.5-Coder-32B-Instruct-Q4_K_M",
        "server Llama-3.1-8B-Instruct 2026-01-02T03:04:05Z --token-limit=4096 --password-stdin",
    ],
    ids=lambda _: "",
)
def test_init_takes_an_ordinary_command(line):
    assert describe_source(parse_source(f"cmd:{line}"), "name", Path()).command == tuple(shlex.split(line))


def test_init_writes_a_variable_for_each_secret_setting(tmp_path):
    env = {"DB_PW": "abc1", "GH": GITHUB, "DB": "db://app:a$b1@db", "ACME": "Tr0ub4dor"}
    flags = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
    flags += ["--env", f"COMMIT={COMMIT}", "--header", "X-Api-Key: pa$WORD", "--header", "X-Auth: Bearer $T"]
    result = cli("init", *flags, "--", *scripted(tools=[tool("a")]), cwd=tmp_path, env={"T": "abcd"})
    assert result.returncode == 0, result.stderr
    server = tomllib.loads((tmp_path / "mcpver.toml").read_text())["server"]
    assert server["env"] == {**{name: f"${{{name}}}" for name in env}, "COMMIT": COMMIT}
    assert server["headers"] == {"X-Api-Key": "${X_API_KEY}", "X-Auth": "Bearer ${T}"}


@pytest.mark.parametrize(
    "words",
    [
        [f"pypi:git+https://me:{OPAQUE}@example.invalid/a.git"],
        ["--", "server", OPAQUE],
        [OPAQUE],
        ["--env", f"db://me:{OPAQUE}@db?ssl=1", "--", "server"],
    ],
    ids=range(4),
)
def test_a_refused_init_neither_writes_nor_prints_the_secret(words, tmp_path):
    result = cli("init", *words, cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert OPAQUE not in result.stdout + result.stderr


def test_a_label_holds_no_credential():
    assert (
        parse_source(f"npm:https://me:{SECRET}@a.example/b").label == "npm:https://me:[redacted]@a.example/b"
    )
    assert parse_source([GITHUB]).label == "cmd:[redacted]"
    assert parse_source("npm:mcp-auth@1.2.3").label == "npm:mcp-auth@1.2.3"
