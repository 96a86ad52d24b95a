"""The use case of `mcpver notify`: tells each integrator, once, of a release or of old names that they call."""

import os
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from mcpver.app.project import Project
from mcpver.app.publishing.notes import notes_of_release
from mcpver.app.usage import UsageQuery, report_project_usage
from mcpver.config.tables import WebhookConfig
from mcpver.release.history.notes import ReleaseNotes
from mcpver.release.history.notes_formats import notes_as_json, notes_for_slack
from mcpver.release.webhooks import check_url, post_message, signing_key
from mcpver.storage.clock import now
from mcpver.storage.files import read_bounded, write_atomically
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.json_layout import encode_laid_out_json
from mcpver.support.json_value import JsonObject, encode_json
from mcpver.support.stored_format import load_stored
from mcpver.support.version import Version
from mcpver.usage.report import build_reminder, describe_caller, reminder_for_slack
from mcpver.usage.result import UsageReport

_FORMAT = 1


class Delivery(Struct, frozen=True):
    """What became of the message for one webhook."""

    webhook: str
    state: Literal["would send", "sent", "sent before", "failed"]
    detail: str = ""


class _SentLog(Struct):
    """The file that records which webhooks have had one message, so that none gets it twice."""

    format: int = _FORMAT
    # By the name of the webhook.
    sent: dict[str, datetime] = {}


class ReleaseAnnouncement(NamedTuple):
    """The notes of a release, and what became of them at each webhook."""

    notes: ReleaseNotes
    deliveries: list[Delivery]


class SentReminders(NamedTuple):
    """The reminders for those who still call an old name, and what became of them."""

    # By the name of the webhook.
    messages: dict[str, JsonObject]
    # The callers of old names that have no webhook.
    unreachable: list[str]
    deliveries: list[Delivery]


def announce_release(project: Project, version: str | None, *, send: bool) -> ReleaseAnnouncement:
    """Posts the notes of a recorded release to every webhook. Without `send`, it only previews."""
    notes = notes_of_release(project, version)
    messages = {}
    for webhook in project.config.webhook:
        if webhook.format == "slack":
            messages[webhook.name] = notes_for_slack(notes)
        else:
            messages[webhook.name] = {"type": "mcp.server.released", **notes_as_json(notes)}
    occasion = Version.parse(notes.version).text
    return ReleaseAnnouncement(notes, list(_deliver(project, occasion, messages, send=send)))


def remind_callers(project: Project, query: UsageQuery, *, send: bool) -> SentReminders:
    """Reminds each integrator who still calls an old name, at most once a day."""
    report = report_project_usage(project, query)
    if not report.tools:
        raise McpverError(
            f"no calls were counted in {report.source}, so nobody can be picked; pass --usage-db or --prometheus"
        )
    reminders, bodies = {}, {}
    for webhook in project.config.webhook:
        if reminder := build_reminder(report, _caller_labels(webhook)):
            reminders[webhook.name] = reminder
            bodies[webhook.name] = reminder_for_slack(reminder) if webhook.format == "slack" else reminder
    deliveries = list(_deliver(project, f"reminder-{now().date()}", bodies, send=send))
    return SentReminders(reminders, _find_unreachable_callers(project, report), deliveries)


def _find_unreachable_callers(project: Project, report: UsageReport) -> list[str]:
    known = {label for webhook in project.config.webhook for label in _caller_labels(webhook)}
    callers = (caller for usage in report.names for caller in usage.callers)
    return list(dict.fromkeys(describe_caller(caller) for caller in callers if caller.caller not in known))


def _caller_labels(webhook: WebhookConfig) -> tuple[str, ...]:
    return webhook.callers or (webhook.name,)


def _deliver(
    project: Project, occasion: str, messages: dict[str, JsonObject], *, send: bool
) -> Iterator[Delivery]:
    if not project.config.webhook:
        raise McpverError(
            f"{project.file.path} names nobody to notify; add a [[webhook]] with name, url and secret_env"
        )
    path = project.store.folder / "notified" / f"{occasion}.json"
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
    log = _read_log(path)
    if send:
        # If the log cannot be written, it is better to find out before the first message.
        _write_log(path, log)
    for webhook in project.config.webhook:
        if webhook.name not in messages:
            continue
        if webhook.name in log.sent:
            yield Delivery(webhook.name, "sent before", str(log.sent[webhook.name].date()))
        elif not send:
            yield _preview_delivery(webhook)
        else:
            delivery = _send_message(project, webhook, occasion, messages[webhook.name])
            if delivery.state == "sent":
                # After each one, so that an interruption repeats at most the message in flight.
                log.sent[webhook.name] = now()
                _write_log(path, log)
            yield delivery


def _preview_delivery(webhook: WebhookConfig) -> Delivery:
    try:
        _read_url_and_key(webhook)
    except McpverError as error:
        return Delivery(webhook.name, "would send", f"but {error.message}")
    return Delivery(webhook.name, "would send")


def _send_message(project: Project, webhook: WebhookConfig, occasion: str, message: JsonObject) -> Delivery:
    # The id is the same on every attempt, so that a receiver can drop a repeat.
    digest = sha256(encode_json([project.config.server.name, occasion, webhook.name])).hexdigest()
    try:
        url, key = _read_url_and_key(webhook)
        post_message(url, message, f"msg_{digest[:24]}", key, project.options.settings.timeout)
    except McpverError as error:
        return Delivery(webhook.name, "failed", error.message)
    return Delivery(webhook.name, "sent")


def _read_log(path: Path) -> _SentLog:
    if not path.exists():
        return _SentLog()
    remedy = "resolve its merge conflict, or restore or delete it"
    return load_stored(
        read_bounded(path), _SentLog, label=str(path), noun="webhook log", newest=_FORMAT, remedy=remedy
    )


def _write_log(path: Path, log: _SentLog) -> None:
    write_atomically(path, encode_laid_out_json(msgspec.to_builtins(log)))


def _read_url_and_key(webhook: WebhookConfig) -> tuple[str, bytes | None]:
    for name in filter(None, (webhook.url_env, webhook.secret_env)):
        if not os.environ.get(name, "").strip():
            raise McpverError(f"the variable {name} is not set")
    url = webhook.url or os.environ[webhook.url_env or ""].strip()
    check_url(url)
    return url, signing_key(os.environ[webhook.secret_env].strip()) if webhook.secret_env else None
