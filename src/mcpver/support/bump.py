"""How far a version number has to move for a change."""

from typing import Literal, TypeAlias

Bump: TypeAlias = Literal["none", "patch", "minor", "major"]
# Smallest first.
BUMPS: tuple[Bump, ...] = ("none", "patch", "minor", "major")
