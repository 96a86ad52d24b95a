"""Knows a credential when it sees its name, or a random run."""

import re

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(
    r"(token|secret|passw(or)?d|passphrase|credentials?|key|auth|authorization|cookie|(^|[_-])(pat|pass)|[_-]pwd)"
    r"([_-]?\d*$|[_-](value|id)$)",
    re.I,
)
_OTHER_KIND_OF_KEY = re.compile(
    r"(cache|foreign|group|issue|partition|primary|project|public|sort|space|team)[_-]?key$", re.I
)
# A long mixed run, or a UUID. A name such as "model-3-5-20241022" has neither.
_RANDOM_RUN = re.compile(r"[A-Za-z\d]{16,}|[\da-f]{8}-[\da-f-]{27}")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _OTHER_KIND_OF_KEY.search(name)


def looks_random(text: str) -> bool:
    return any(not run.isalpha() and not run.isdigit() for run in _RANDOM_RUN.findall(text))
