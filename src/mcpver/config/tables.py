"""What people decided: the contents of mcpver.toml."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from mcpver.findings.policy import FindingPolicy, Ignore, RuleOverride
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.surface import Surface

FORMAT = 1
FILE_NAME = "mcpver.toml"
MAX_QUIET_DAYS = 3_650

_Days: TypeAlias = Annotated[int, Meta(ge=0, le=36_500)]


class _Table(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ServerConfig(_Table, frozen=True):
    """How to reach the server: one of `command`, `url` and `source`."""

    name: Annotated[str, Meta(min_length=1)]
    command: tuple[str, ...] = ()
    url: str | None = None
    source: str | None = None
    env: dict[str, str] = {}
    headers: dict[str, str] = {}
    oauth: bool = False
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    version_from: str | None = None
    # The copy of the manifest that ships with the server.
    manifest: str | None = None
    # The generated file that serves the migrations inside a Node server.
    shim: str | None = None
    # `manifest` is for an mcpver proxy in front of the server, so the server itself need not serve it.
    behind_proxy: bool = False
    # The SOURCE by which users get it, with {version} in it. The notes put it in the audit command.
    published: str | None = None


class ProfileConfig(_Table, frozen=True):
    """The same server, configured another way. Its settings are added to those of `[server]`."""

    env: dict[str, str] = {}
    args: tuple[str, ...] = ()
    headers: dict[str, str] = {}
    # Every tool that it lists must be marked read-only.
    only_read_only: bool = False


class PolicyConfig(_Table, frozen=True):
    """What the gate demands."""

    # Which changes a version that is too small is refused for. The others get a warning.
    version_check: Literal["all", "major", "warn"] = "all"
    require_bump: bool = False
    min_deprecation_days: _Days = 90
    open_enums: tuple[str, ...] = ()
    # Only for years of two digits: a longer one is recognised.
    calendar_versions: bool = False
    rules: dict[str, RuleOverride] = {}
    ignore: tuple[Ignore, ...] = ()

    @property
    def for_findings(self) -> FindingPolicy:
        return FindingPolicy(rules=self.rules, ignore=self.ignore)


class LintConfig(_Table, frozen=True):
    """What `mcpver lint` looks for."""

    disable: tuple[str, ...] = ()
    clients: tuple[str, ...] = ()
    token_budget: Annotated[int, Meta(gt=0)] | None = None


class WebhookConfig(_Table, frozen=True):
    """An integrator to notify. A key that ends in `_env` names an environment variable."""

    name: Annotated[str, Meta(min_length=1)]
    url: str | None = None
    url_env: str | None = None
    secret_env: str | None = None
    format: Literal["json", "slack"] = "json"
    # The labels of its calls in the usage data. Default: its name.
    callers: tuple[str, ...] = ()


class UsageConfig(_Table, frozen=True):
    """Where calls are counted, and how callers are told apart."""

    db: str | None = None
    prometheus: str | None = None
    # How long an old name must have gone unused.
    quiet_days: Annotated[int, Meta(ge=1, le=MAX_QUIET_DAYS)] = 30
    caller_header: str | None = None
    caller_key_env: str | None = None


class ReplayConfig(_Table, frozen=True):
    """Recorded calls that `check` replays. The keys are the flags of `mcpver replay`."""

    transcripts: tuple[str, ...] = ()
    server_key: str | None = None
    diff_mode: Literal["structural", "exact"] = "structural"
    ignore: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    allow_writes: tuple[str, ...] = ()
    schema_only: bool = False


class SmokeConfig(_Table, frozen=True):
    """Prompts that `check` tries. The keys are the flags of `mcpver smoke`."""

    prompts: str = "smoke.toml"
    # PROVIDER:NAME. Without one, tools are ranked by their descriptions.
    model: str | None = None
    base_url: str | None = None
    # The most for one prompt on one side.
    trials: Annotated[int, Meta(ge=1, le=200)] = 40
    # The most calls to the model in one run.
    budget: Annotated[int, Meta(ge=1, le=100_000)] = 1_000
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    call_timeout: Annotated[float, Meta(gt=0, le=3_600)] = 120
    embedding_dir: str | None = None


class Config(Migrations, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """mcpver.toml"""

    server: ServerConfig
    format: int = FORMAT
    profile: dict[str, ProfileConfig] = {}
    policy: PolicyConfig = PolicyConfig()
    lint: LintConfig = LintConfig()
    usage: UsageConfig = UsageConfig()
    replay: ReplayConfig | None = None
    smoke: SmokeConfig | None = None
    webhook: tuple[WebhookConfig, ...] = ()
    surface: dict[str, Surface] = {}

    @property
    def migrations(self) -> Migrations:
        return Migrations.of(list(self.entries()))
