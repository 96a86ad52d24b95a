"""Describes a server as a whole: what waits, how fresh that knowledge is, and whether it has a guard."""

from collections import Counter
from collections.abc import Iterator

from mcpver.lock.offer import LOCKED_SECTIONS, LockedKind
from mcpver.lock.report.changes import TREATMENT_WORDS, describe_name, find_treatment, list_text_to_approve
from mcpver.lock.review.settled import SettledName, list_settled_names
from mcpver.lock.server_status import GuardCoverage, ServerStatus
from mcpver.render.escaping import spell_out_blanks
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names, plural

_PLACES_SHOWN = 3


def summarize_server(server: ServerStatus) -> str:
    """Writes the line of one server."""
    if server.locked is None:
        return f"{server.key}: not locked, so not checked; mcpver lock approves it"
    parts = [_count_changes(server)]
    if denied := [describe_name(one.kind, one.name) for one in _list_settled(server) if one.is_denied]:
        parts.append(f"denied: {join_names(denied)}")
    if kept := [describe_name(one.kind, one.name) for one in _list_settled(server) if one.successors]:
        parts.append(f"old names kept: {join_names(kept)}")
    parts.append(describe_guards(server.guards, has_denials=bool(denied)))
    if server.last_seen:
        parts.append(f"last seen {server.last_seen.time:%Y-%m-%d %H:%M} UTC by {server.last_seen.observer}")
    if server.offer.definitions and (unseen := list_unseen_kinds(server)):
        parts.append(f"its {' and '.join(f'{kind}s' for kind in unseen)} were not seen")
    return f"{server.key}: {'; '.join(parts)}"


def describe_guards(guards: GuardCoverage, *, has_denials: bool) -> str:
    """Says whether a guard stands in front of a server, and what follows if none does."""
    if not guards.unguarded:
        return (
            "guarded"
            if guards.guarded
            else "no client's list here has it, so it is unknown if it has a guard"
        )
    consequence = "nothing is held, and no denial is enforced" if has_denials else "nothing is held"
    if guards.is_only_watched:
        return f"only watched: it has no guard, so {consequence}"
    return f"guarded, except at {join_names(list(guards.unguarded), _PLACES_SHOWN)}, where {consequence}"


def list_unseen_kinds(server: ServerStatus) -> list[LockedKind]:
    """Lists the kinds that have approvals, and whose list nobody has asked the server for."""
    locked = server.locked
    return [
        kind
        for kind in LOCKED_SECTIONS
        if locked and locked.approvals(kind) and kind not in server.offer.definitions
    ]


def describe_settled_names(server: ServerStatus, accept_flags: str) -> Iterator[str]:
    """Gives each settled name the command that reverses its decision, after the text that this would approve."""
    pending = {(change.kind, change.name) for change in server.changes}
    for settled in _list_settled(server):
        label = f"{server.key}, {describe_name(settled.kind, settled.name)}"
        command = f"mcpver accept {settled.compute_fingerprint(server.key)}{accept_flags}"
        if settled.is_denied:
            for new in list_text_to_approve(settled):
                yield spell_out_blanks(f"{label} + {new.place}: {new.text}")
            yield f"{label} is denied. To undo that: {command}"
        elif settled.successors == (settled.name,):
            yield f"{label} has its old parameter names. To give them up: {command}"
        elif settled.successors:
            yield f"{label} stands for {join_names(list(settled.successors))}. To give up the old name: {command}"
        elif (settled.kind, settled.name) not in pending:
            yield f"{label} is approved. To keep it out: {command} --deny"


def server_as_json(server: ServerStatus, *, verbose: bool) -> JsonObject:
    """Converts a server for the JSON report. The keys are public interface."""
    last_seen = server.last_seen
    row: JsonObject = {
        "key": server.key,
        "lock": str(server.lock_path),
        "locked": server.locked is not None,
        "checked": server.locked is not None and server.problem is None,
        "problem": server.problem.message if server.problem else None,
        "guarded": server.guards.guarded,
        "unguarded": server.guards.unguarded,
        "seen": {"time": last_seen.time.isoformat(), "by": last_seen.observer} if last_seen else None,
        "changes": [
            {
                "fingerprint": change.compute_fingerprint(server.key),
                "kind": change.kind,
                "name": change.name,
                "treatment": find_treatment(change, server.guards),
                "approved": change.approved,
                "offered": change.offered,
            }
            for change in server.changes
        ],
    }
    if verbose:
        row["settled"] = [
            {
                "fingerprint": settled.compute_fingerprint(server.key),
                "kind": settled.kind,
                "name": settled.name,
                "denied": settled.is_denied,
                "definition": settled.definition,
                "successors": settled.successors,
            }
            for settled in _list_settled(server)
        ]
    return row


def _count_changes(server: ServerStatus) -> str:
    if not server.changes:
        return "not checked" if server.problem else "as approved"
    counts = Counter(find_treatment(change, server.guards) for change in server.changes)
    treatments = ", ".join(f"{counts[one]} {words}" for one, words in TREATMENT_WORDS.items() if counts[one])
    if server.guards.is_only_watched:
        treatments = f"with a guard, {treatments}"
    prefix = "not checked now; " if server.problem else ""
    return f"{prefix}{plural(len(server.changes), 'change')} ({treatments})"


def _list_settled(server: ServerStatus) -> list[SettledName]:
    return list_settled_names(server.locked, server.offer) if server.locked else []
