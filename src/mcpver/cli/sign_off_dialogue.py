"""The dialogue of `mcpver approve`: goes through the findings that wait, and writes each decision at once."""

from collections import deque
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from mcpver.app.migrating.entries import choose_sunset
from mcpver.app.migrating.offered import MigrationOffer, OfferFinder, declare_offer
from mcpver.app.project import Project, project_flags
from mcpver.app.releasing.approve import identify_signer, is_reason, judge_for_sign_off, sign_off
from mcpver.cli.migration_summary import MODES_EXPLAINED, summarise_entry
from mcpver.cli.output import say
from mcpver.cli.review_dialogue import ONE_BY_ONE, ask, choose, choose_action, show_section
from mcpver.cli.serving_steps import prepare_serving, update_shipped_files
from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import MODES, Migration, Mode
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.render.outline import ReportEntry, group_findings
from mcpver.render.report import ReportSection
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.dates import parse_date
from mcpver.support.phrasing import plural

_TITLES = {"breaking": "Breaking", "review": "To review"}
# With more renamed tools than this, one command is quicker than a question for each.
_MANY_RENAMES = 5


class _QuitError(Exception):
    """The person quit, or the input ended."""


class SignOffDialogue:
    """One pass through the findings of a project. `reason` is the first default for the reason."""

    def __init__(self, project: Project, *, by: str | None, reason: str) -> None:
        self._signer = by or identify_signer(project)
        self._reason = reason
        self._signed: set[str] = set()
        self._skipped: set[str] = set()
        self._declared: list[Migration] = []
        self._done = 0
        self._judge(project)

    def run(self) -> None:
        """Asks about each finding, and then says what was written and what is left."""
        if sum(one.rule == "tool-renamed" for one in self._list_waiting()) > _MANY_RENAMES:
            command = f"mcpver rename --detected{project_flags(self._project)}"
            say(f"To declare all the safe renames at once, quit and run: {command}")
        with suppress(_QuitError):
            while self._queue:
                self._review(self._queue.popleft())
        self._summarise()

    def _judge(self, project: Project) -> None:
        """Reads the server, and queues what waits and has not been skipped."""
        self._project = project
        gate, self._verdict = judge_for_sign_off(project)
        self._offers = OfferFinder(gate, self._verdict)
        unseen = [one for one in self._list_waiting() if one.fingerprint not in self._skipped]
        self._queue = deque(group_findings(unseen))

    def _list_waiting(self) -> list[Finding]:
        blocking = self._verdict.blocking
        return [one for one in blocking if not one.is_problem and one.fingerprint not in self._signed]

    def _review(self, entry: ReportEntry) -> None:
        offer = self._offers.find(entry.findings)
        offered = offer.list_entries(self._project, "error", choose_sunset(self._project))
        _show_entry(entry, offered, offer)
        actions = ["approve"]
        if entry.first.level == "review":
            actions.append("bump")
        if offered:
            actions.append("declare")
        size = len(entry.findings)
        total = self._done + size + sum(len(later.findings) for later in self._queue)
        while True:
            action = choose_action(actions, done=self._done, size=size, total=total)
            if action == ONE_BY_ONE:
                self._queue.extendleft(ReportEntry([finding]) for finding in reversed(entry.findings))
                return
            if self._act(action, entry, offer):
                self._done += size
                return

    def _act(self, action: str, entry: ReportEntry, offer: MigrationOffer) -> bool:
        """Carries an answer out. Gives False if the person went back, so that nothing is decided."""
        if action == "quit":
            raise _QuitError
        if action in ("approve", "bump"):
            return self._sign_off(entry, _ask_for_bump(entry) if action == "bump" else None)
        if action == "declare":
            self._declare(offer)
        else:
            self._skipped.update(finding.fingerprint for finding in entry.findings)
        return True

    def _sign_off(self, entry: ReportEntry, bump: Bump | None) -> bool:
        reason = _ask_or_quit("Reason, for the release notes", self._reason)
        if not is_reason(reason):
            say("A sign-off needs a reason.")
            return False
        sign_off(self._project, self._verdict, entry.findings, reason, by=self._signer, bump=bump)
        self._reason = reason
        self._signed.update(finding.fingerprint for finding in entry.findings)
        return True

    def _declare(self, offer: MigrationOffer) -> None:
        mode = _ask_for_mode() if offer.needs_mode else "error"
        entries = declare_offer(self._project, offer, mode, _ask_for_sunset(choose_sunset(self._project)))
        self._declared += entries
        say(f"Declared in {self._project.file.path}:", *map(summarise_entry, entries))
        project = Project(self._project.options)
        update_shipped_files(project)
        # A migration resolves other findings too, and a rename lets conversions be detected.
        self._judge(project)

    def _summarise(self) -> None:
        project, waiting = self._project, self._list_waiting()
        # A bump that was set since the verdict may have made the version large enough.
        problems = [
            one for one in self._verdict.blocking if one.is_problem and one.rule != "version-too-small"
        ]
        if self._signed or self._declared or waiting:
            say("")
        else:
            say("No change waits for a sign-off.")
        if self._declared:
            say(f"Declared {plural(len(self._declared), 'migration')}. Commit {project.file.path}.")
            prepare_serving(project, self._declared)
        if self._signed:
            say(
                f"Signed off {plural(len(self._signed), 'change')}. Commit {project.store.folder / 'approvals'}."
            )
        if waiting:
            say(f"Still to sign off: {plural(len(waiting), 'change')}.")
        if problems:
            say(f"Still to fix: {plural(len(problems), 'problem')}.")
        if self._signed or self._declared or problems:
            say(f"Next: mcpver check{project_flags(project)}")


def _show_entry(entry: ReportEntry, offered: list[Migration], offer: MigrationOffer) -> None:
    """Shows every name of an entry. The question takes the place of the commands that `check` suggests."""
    findings = [replace(finding, remedy="", repair="", lossy_repair="") for finding in entry.findings]
    first = entry.first
    title = f"{_TITLES[first.level]}, {first.bump} bump" if first.bump != "none" else _TITLES[first.level]
    show_section(ReportSection(title, first.level, [ReportEntry(findings, shows_every_name=True)]))
    if offered:
        say(
            "  Declaring does the same as:",
            *(f"      {declaring_command(migration)}" for migration in offered),
        )
        shown = {text for _, text in entry.evidence}
        say(*(f"      in doubt: {doubt}" for doubt in offer.doubts if doubt not in shown))


def _ask_or_quit(question: str, default: str) -> str:
    answer = ask(question, default)
    if answer is None:
        raise _QuitError
    return answer


def _ask_for_bump(entry: ReportEntry) -> Bump:
    bump = choose(f"Sign off with this bump, in place of {entry.first.bump}:", BUMPS)
    if bump is None:
        raise _QuitError
    return bump


def _ask_for_mode() -> Mode:
    say(*MODES_EXPLAINED)
    while True:
        answer = _ask_or_quit("Mode", "error").lower()
        for mode in MODES:
            if mode.startswith(answer):
                return mode


def _ask_for_sunset(default: date) -> date:
    while True:
        try:
            return parse_date(_ask_or_quit("Sunset", default.isoformat()))
        except ValueError as error:
            say(str(error))
