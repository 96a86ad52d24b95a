"""The `profiles` key of a release file.

The rest of the file is a snapshot of the default profile. Each other profile holds only how it differs, and
names each of its tools on a line, so that a tool that enters or leaves it is one line in a pull request.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict, replace

from mcpver.protocol.contract import DEFAULT_PROFILE, SECTIONS, Contract, Section
from mcpver.protocol.profiles import split_profiles, unite_profiles
from mcpver.sources import snapshots
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, same_json
from mcpver.support.stored_format import convert_stored

_LIST_KEYS = frozenset(section.key for section in SECTIONS)


class _StoredProfile(Struct, frozen=True):
    """How one profile differs from the default one."""

    # By the key of a list: every name that it lists. A list that has the default's names is left out.
    names: dict[str, list[str]] = {}
    # By the key of a list: the definitions that differ from the first one of their name in the file.
    definitions: dict[str, list[Json]] = {}
    # The other keys of a snapshot in which it differs, such as `instructions`.
    server: JsonObject = {}


class _FirstDefinitions:
    """The first definition of each name in a release file, which later profiles need not repeat."""

    def __init__(self, default: Contract) -> None:
        self._groups = {section: section.by_name(default.definitions(section) or ()) for section in SECTIONS}
        self.default_names = {section: sorted(groups) for section, groups in self._groups.items()}

    def find(self, section: Section, name: str) -> list[Json] | None:
        return self._groups[section].get(name)

    def add(self, section: Section, groups: dict[str, list[Json]]) -> None:
        self._groups[section] = groups | self._groups[section]


def encode_profiles(contract: Contract) -> JsonObject:
    """Gives the value of `profiles` for a contract that has some."""
    default = snapshots.as_document(contract.default_profile)
    first = _FirstDefinitions(contract.default_profile)
    encoded = {}
    for name, profile in contract.profiles.items():
        if name != DEFAULT_PROFILE:
            stored = _compare_with_default(snapshots.as_document(profile), default, first)
            encoded[name] = {key: value for key, value in asdict(stored).items() if value}
    return encoded


def decode_profiles(default: Contract, document: JsonObject, *, label: str, remedy: str) -> Contract:
    """Gives the contract of a release file with all its profiles. `default` is that of its snapshot."""
    stored = convert_stored(
        document.get("profiles", {}), dict[str, _StoredProfile], label=label, noun="release", remedy=remedy
    )
    if not stored:
        return default
    first = _FirstDefinitions(default)
    others = {}
    for name in sorted(stored):
        try:
            lists = {section.key: list(_restore_list(section, stored[name], first)) for section in SECTIONS}
            others[name] = snapshots.read_document(document | stored[name].server | lists)
        except ValueError as error:
            raise McpverError(f"{label} has a damaged profile {name} ({error}); {remedy}") from None
    return unite_profiles(default, others)


def select_profile(release: Contract, source: Source) -> Contract:
    """Gives the profile of a release that a source names. If it names none, that is the default, with a warning."""
    profiles = split_profiles(release)
    if source.profile in profiles:
        return profiles[source.profile]
    names = ", ".join(profiles)
    if source.profile:
        raise McpverError(f"{source.label} is no profile of that release, which has: {names}")
    warning = (
        f"{source.label} has the profiles {names}, and only the default is read; "
        "name one as release:VERSION/PROFILE"
    )
    return replace(release.default_profile, warnings=(warning,))


def _compare_with_default(
    profile: JsonObject, default: JsonObject, first: _FirstDefinitions
) -> _StoredProfile:
    names, definitions = {}, {}
    for section in SECTIONS:
        groups = section.by_name(profile.get(section.key, ()))
        if sorted(groups) != first.default_names[section]:
            names[section.key] = sorted(groups)
        own = [name for name, group in groups.items() if not same_json(group, first.find(section, name))]
        if own:
            definitions[section.key] = [entry for name in own for entry in groups[name]]
        first.add(section, groups)
    other_keys = sorted((profile.keys() | default.keys()) - _LIST_KEYS)
    server = {key: profile.get(key) for key in other_keys if profile.get(key) != default.get(key)}
    return _StoredProfile(names, definitions, server)


def _restore_list(section: Section, stored: _StoredProfile, first: _FirstDefinitions) -> Iterator[Json]:
    own = section.by_name(stored.definitions.get(section.key, ()))
    first.add(section, own)
    for name in stored.names.get(section.key, first.default_names[section]):
        group = own.get(name) or first.find(section, name)
        if group is None:
            raise ValueError(f"it lists the {section.kind} {name}, which has no definition")
        yield from group
