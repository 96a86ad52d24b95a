"""Tells the integrators of a release, or of the old names that they still call; each of them once."""

import os
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from mcpver.app.project import Project
from mcpver.config.tables import WebhookConfig
from mcpver.release.history.notes import ReleaseNotes
from mcpver.release.history.notes_formats import notes_as_json, notes_for_slack
from mcpver.release.store.releases import read_record
from mcpver.release.webhooks import check_url, post_message, signing_key
from mcpver.storage.clock import now
from mcpver.storage.files import write_atomically
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, encode_json, encode_json_file
from mcpver.support.version import Version
from mcpver.usage.report import build_reminder, describe_caller, reminder_for_slack
from mcpver.usage.result import UsageReport

_FORMAT = 1


class Delivery(Struct, frozen=True):
    webhook: str
    state: Literal["would send", "sent", "sent before", "failed"]
    detail: str = ""


class _Sent(Struct):
    format: int = _FORMAT
    # By the name of the webhook.
    sent: dict[str, datetime] = {}


def notify(project: Project, notes: ReleaseNotes, *, send: bool) -> Iterator[Delivery]:
    """`notes` are those of a recorded release."""
    messages = {
        webhook.name: notes_for_slack(notes)
        if webhook.format == "slack"
        else {"type": "mcp.server.released", **notes_as_json(notes)}
        for webhook in project.config.webhook
    }
    return _deliver(project, Version.parse(notes.version).text, messages, send=send)


def reminders(project: Project, report: UsageReport) -> dict[str, JsonObject]:
    """By webhook, for each integrator that still calls an old name."""
    found = {webhook.name: build_reminder(report, _labels(webhook)) for webhook in project.config.webhook}
    return {name: message for name, message in found.items() if message}


def unreachable(project: Project, report: UsageReport) -> list[str]:
    """Those who still call an old name, and have no webhook."""
    known = {label for webhook in project.config.webhook for label in _labels(webhook)}
    callers = (caller for standing in report.names for caller in standing.callers)
    return list(dict.fromkeys(describe_caller(caller) for caller in callers if caller.caller not in known))


def remind(project: Project, messages: dict[str, JsonObject], *, send: bool) -> Iterator[Delivery]:
    """Each integrator at most once a day."""
    for_slack = {
        webhook.name: reminder_for_slack(messages[webhook.name])
        for webhook in project.config.webhook
        if webhook.format == "slack" and webhook.name in messages
    }
    return _deliver(project, f"reminder-{now().date()}", messages | for_slack, send=send)


def _labels(webhook: WebhookConfig) -> tuple[str, ...]:
    return webhook.callers or (webhook.name,)


def _deliver(
    project: Project, occasion: str, messages: dict[str, JsonObject], *, send: bool
) -> Iterator[Delivery]:
    if not project.config.webhook:
        raise McpverError(
            f"{project.file.path} names nobody to notify; add a [[webhook]] with name, url and secret_env"
        )
    path = project.contracts.folder / "notified" / f"{occasion}.json"
    if not (send and messages):
        yield from _deliver_unsent(project, occasion, messages, path, send=False)
        return
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise McpverError(f"cannot write {path}: {error.strerror}") from None
    # A second run waits here, and then finds these messages in the log.
    with lock_folders_of(path):
        yield from _deliver_unsent(project, occasion, messages, path, send=True)


def _deliver_unsent(
    project: Project, occasion: str, messages: dict[str, JsonObject], path: Path, *, send: bool
) -> Iterator[Delivery]:
    log = read_record(path, _Sent, _FORMAT) if path.exists() else _Sent()
    if send:
        # Better to find out now than after a message that could not be recorded.
        write_atomically(path, encode_json_file(msgspec.to_builtins(log)))
    for webhook in (webhook for webhook in project.config.webhook if webhook.name in messages):
        if webhook.name in log.sent:
            yield Delivery(webhook.name, "sent before", str(log.sent[webhook.name].date()))
            continue
        try:
            url, key = _address(webhook)
            if send:
                # The same on every attempt, so that a receiver can drop a repeat.
                digest = sha256(encode_json([project.config.server.name, occasion, webhook.name])).hexdigest()
                post_message(
                    url, messages[webhook.name], f"msg_{digest[:24]}", key, project.options.settings.timeout
                )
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
            write_atomically(path, encode_json_file(msgspec.to_builtins(log)))
        yield Delivery(webhook.name, "sent" if send else "would send")


def _address(webhook: WebhookConfig) -> tuple[str, bytes | None]:
    for name in filter(None, (webhook.url_env, webhook.secret_env)):
        if not os.environ.get(name, "").strip():
            raise McpverError(f"the variable {name} is not set")
    url = webhook.url or os.environ[webhook.url_env or ""].strip()
    check_url(url)
    return url, signing_key(os.environ[webhook.secret_env].strip()) if webhook.secret_env else None
