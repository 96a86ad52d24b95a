"""How to reach a source."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

DEFAULT_TIMEOUT = 30
# A package must first be installed, and a person must first sign in.
PATIENT_TIMEOUT = 300


class SourceSettings(Struct, frozen=True, kw_only=True):
    """What a user can set about reaching a source: a time limit, credentials and places."""

    timeout: float | None = None
    env: Mapping[str, str] = {}
    headers: Mapping[str, str] = {}
    oauth: bool = False
    # Where a server runs. Default: here.
    folder: Path | None = None
    # Installed beside a PyPI package, to pin what it leaves open.
    requirements: tuple[str, ...] = ()
    # Also read the version manifest, if the server lists one.
    reads_manifest: bool = False
    # Read a release with all its profiles, unless the source names one.
    reads_all_profiles: bool = False
    # Values in the command or URL that are masked in an error, whatever they look like.
    private_values: tuple[str, ...] = ()
    # The mcpver.toml whose `contracts/` folder holds the releases. Default: the nearest one upward.
    config: Path | None = None
