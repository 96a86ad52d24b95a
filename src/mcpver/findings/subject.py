"""Makes the findings about one tool, prompt, resource or server."""

from _blake2 import blake2b  # What hashlib gives, without loading OpenSSL.

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Finding, Side, Witness, WordDiff
from mcpver.findings.rules import RULES
from mcpver.protocol.contract import EntryKind
from mcpver.support.json_value import Json, JsonObject, encode_json, is_empty, normalise_numbers, same_json
from mcpver.support.phrasing import join_names


def reclassify_finding(finding: Finding, rule: str) -> Finding:
    """Put a finding under a more exact rule. It keeps its fingerprint, which stored sign-offs name."""
    return replace(finding, rule=rule, level=RULES[rule].level, bump=RULES[rule].bump)


class FindingSubject(Struct, frozen=True):
    kind: EntryKind
    name: str
    side: Side | None = None

    def finding(
        self,
        rule: str,
        message: str,
        *,
        path: str = "",
        place: str = "",
        old: Json = None,
        new: Json = None,
        witness: Witness | None = None,
        word_diff: WordDiff = (),
    ) -> Finding:
        # Not the message: a sign-off must outlive a rewording of mcpver's own text.
        change = encode_json(
            [rule, self.kind, self.name, self.side, path, normalise_numbers(old), normalise_numbers(new)]
        )
        return Finding(
            rule=rule,
            level=RULES[rule].level,
            bump=RULES[rule].bump,
            kind=self.kind,
            name=self.name,
            side=self.side,
            path=path,
            place=place,
            message=f"{place}: {message}" if place else message,
            fingerprint=blake2b(change, digest_size=16).hexdigest(),
            witness=witness,
            word_diff=word_diff,
        )

    def metadata(
        self, old: JsonObject, new: JsonObject, *compared_elsewhere: str, prefix: str = ""
    ) -> list[Finding]:
        """One finding for the fields that no call depends on."""
        if all(key in compared_elsewhere for key in (*old, *new)):
            return []
        before, after = (
            {
                key: value
                for key, value in fields.items()
                if key not in compared_elsewhere and not is_empty(value)
            }
            for fields in (old, new)
        )
        keys = sorted(
            key for key in before.keys() | after.keys() if not same_json(before.get(key), after.get(key))
        )
        if not keys:
            return []
        verb = (
            "added"
            if before.keys().isdisjoint(keys)
            else "removed"
            if after.keys().isdisjoint(keys)
            else "changed"
        )
        before, after = ({prefix + key: fields.get(key) for key in keys} for fields in (before, after))
        return [self.finding("metadata-changed", f"{join_names(list(before))} {verb}", old=before, new=after)]
