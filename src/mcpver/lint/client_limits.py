"""Checks a contract against the limits of the chosen clients."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpver.clients.limits import LIMIT_PROFILES
from mcpver.clients.limits.checks import LimitProfile
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import Contract


class _ExceededLimit(NamedTuple):
    subject: FindingSubject
    rule: str
    limit: str


def check_client_limits(contract: Contract, server: str, clients: Sequence[str]) -> Iterator[Finding]:
    """Give one finding for each limit that is exceeded, naming all the clients that have that limit."""
    clients_by_limit: dict[_ExceededLimit, list[str]] = {}
    for client in dict.fromkeys(clients):
        for exceeded in _find_exceeded_limits(contract, server, LIMIT_PROFILES[client]):
            clients_by_limit.setdefault(exceeded, []).append(client)
    for (subject, rule, limit), affected in clients_by_limit.items():
        yield subject.finding(rule, f"{limit} (client: {', '.join(affected)})", new=limit)


def _find_exceeded_limits(contract: Contract, server: str, profile: LimitProfile) -> Iterator[_ExceededLimit]:
    check_tool, max_tools, max_instruction_bytes = profile
    tools = contract.callables("tool")
    for name, tool in tools.items():
        for rule, limit in check_tool(tool, server):
            yield _ExceededLimit(FindingSubject("tool", name), rule, limit)
    subject = FindingSubject("server", server)
    if max_tools and len(tools) > max_tools:
        limit = f"a request may have {max_tools} tools, and this has {len(tools)}"
        yield _ExceededLimit(subject, "client-risk", limit)
    instructions = (contract.instructions or "").encode(errors="replace")
    if max_instruction_bytes and len(instructions) > max_instruction_bytes:
        yield _ExceededLimit(
            subject, "client-risk", f"instructions are cut at {max_instruction_bytes:,} bytes"
        )
