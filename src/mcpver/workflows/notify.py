"""Tells the integrators of a release, each of them once."""

import os
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from mcpver.model.config import Webhook
from mcpver.model.errors import McpverError
from mcpver.model.json_value import encode, json_file
from mcpver.report.notes import Notes
from mcpver.report.notes_formats import notes_as_json, notes_for_slack
from mcpver.store.files import write_atomically
from mcpver.store.releases import read_record
from mcpver.wire.webhooks import check_url, post, signing_key
from mcpver.workflows.project import Project, now

_FORMAT = 1


class Delivery(Struct, frozen=True):
    webhook: str
    state: Literal["would send", "sent", "sent before", "failed"]
    detail: str = ""


class _Sent(Struct):
    format: int = _FORMAT
    # By the name of the webhook.
    sent: dict[str, datetime] = {}


def notify(project: Project, notes: Notes, *, send: bool) -> Iterator[Delivery]:
    """`notes` are those of a recorded release."""
    if not project.config.webhook:
        raise McpverError(
            f"{project.file.path} names nobody to notify; add a [[webhook]] with name, url and secret_env"
        )
    path = project.contracts.folder / "notified" / project.contracts.path_of(notes.version).name
    log = read_record(path, _Sent, _FORMAT) if path.exists() else _Sent()
    if send:
        # Better to find out now than after a message that could not be recorded.
        write_atomically(path, json_file(msgspec.to_builtins(log)))
    for webhook in project.config.webhook:
        if webhook.name in log.sent:
            yield Delivery(webhook.name, "sent before", str(log.sent[webhook.name].date()))
            continue
        try:
            url, key = _address(webhook)
            if send:
                _post(webhook, url, key, notes, project.options.settings.timeout)
        except McpverError as error:
            yield Delivery(
                webhook.name,
                "failed" if send else "would send",
                error.message if send else f"but {error.message}",
            )
            continue
        if send:
            # After each one, so that an interruption repeats at most the message in flight.
            log.sent[webhook.name] = now()
            write_atomically(path, json_file(msgspec.to_builtins(log)))
        yield Delivery(webhook.name, "sent" if send else "would send")


def _post(webhook: Webhook, url: str, key: bytes | None, notes: Notes, timeout: float | None) -> None:
    message = (
        notes_for_slack(notes)
        if webhook.format == "slack"
        else {"type": "mcp.server.released", **notes_as_json(notes)}
    )
    # The same on every attempt, so that a receiver can drop a repeat.
    message_id = f"msg_{sha256(encode([notes.server, notes.version, webhook.name])).hexdigest()[:24]}"
    post(url, message, message_id, key, timeout)


def _address(webhook: Webhook) -> tuple[str, bytes | None]:
    for name in filter(None, (webhook.url_env, webhook.secret_env)):
        if not os.environ.get(name, "").strip():
            raise McpverError(f"the variable {name} is not set")
    url = webhook.url or os.environ[webhook.url_env or ""].strip()
    check_url(url)
    return url, signing_key(os.environ[webhook.secret_env].strip()) if webhook.secret_env else None
