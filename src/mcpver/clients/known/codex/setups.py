"""The ways in which Codex may be started, each with the settings that it then merges."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.codex.commands import CodexCommand, read_commands
from mcpver.clients.layers import SettingsLayer, group_files_by_folder, select_files_for_script
from mcpver.support.documents.node import NOTHING, Node

_PROFILE_SUFFIX = ".config.toml"
# These outrank even a flag. The system's plain config.toml only gives defaults.
_ENFORCED_FILES = ("managed_config.toml", "requirements.toml")


class CodexSetup(Struct, frozen=True):
    """The settings of one folder, with one profile or none, and with one command's flags or none."""

    # Lowest precedence first.
    layers: list[SettingsLayer]
    has_no_approval_flag: bool

    @property
    def skips_approvals(self) -> bool:
        """Whether Codex runs a tool that it would otherwise ask about."""
        has_full_access = self.find_setting("sandbox_mode").text == "danger-full-access"
        never_asks = self.find_setting("approval_policy").text == "never"
        return self.has_no_approval_flag or (has_full_access and never_asks)

    def find_setting(self, *keys: str) -> Node:
        """Give the value that is in force at a path of keys."""
        for _, value in reversed(self.layers):
            for key in keys:
                value = value[key]
            if value:
                return value
        return NOTHING


def list_setups(context: RuleContext) -> Iterator[CodexSetup]:
    """List the setups, from the most general to the most specific."""
    files = [file for file in context.files if file.syntax == "toml" or file.is_at(r"hooks\.json")]
    for group in group_files_by_folder(files):
        for profile in sorted({"", *map(_name_profile, group)}):
            yield _build_setup(group, CodexCommand(profile=profile))
    for script in context.files:
        for command in read_commands(script):
            overrides = [SettingsLayer(script, settings) for settings in command.overrides]
            yield _build_setup(select_files_for_script(files, script), command, overrides)


def _build_setup(
    files: list[ClientFile], command: CodexCommand, overrides: Sequence[SettingsLayer] = ()
) -> CodexSetup:
    layers, enforced = [], []
    for file in sorted(files, key=_rank_file):
        if file.location.path.name in _ENFORCED_FILES:
            enforced.append(SettingsLayer(file, file.root))
        elif _name_profile(file) in ("", command.profile):
            layers.append(SettingsLayer(file, file.root))
    return CodexSetup([*layers, *overrides, *enforced], command.skips_approvals)


def _rank_file(file: ClientFile) -> tuple[int, int, bool]:
    """Order the files: the system's, the user's, a profile, and then the project's from the top folder down."""
    location = file.location
    depth = len(location.project) if location.level == "project" else 0
    return ("managed", "user", "project").index(location.level), depth, bool(_name_profile(file))


def _name_profile(file: ClientFile) -> str:
    """Give the profile that a file holds, or an empty string."""
    name = file.location.path.name
    return name.removesuffix(_PROFILE_SUFFIX) if name.endswith(_PROFILE_SUFFIX) else ""
