"""Keeps one pull-request comment a server current. It never changes the verdict of the job."""

import json
import os
import sys
from hashlib import sha256
from pathlib import Path

import httpx2
from shorten import shorten

# GitHub refuses a comment of more than 65,536 characters.
MAX_COMMENT_BYTES = 60_000
NOTHING_TO_SAY = ("## Passes: no changes", "## Nothing to review")


def own_comment(api, pull_request, marker):
    """Anyone can write the marker, so the author counts too."""
    me = api.get(f"{os.environ['GITHUB_API_URL']}/user")
    # A workflow's token is no user, and writes as a bot.
    login = me.json()["login"] if me.is_success else None
    for page in range(1, 101):
        listed = api.get(f"issues/{pull_request}/comments", params={"per_page": 100, "page": page})
        comments = listed.raise_for_status().json()
        for comment in comments:
            # The comment of a deleted account has no user.
            author = comment.get("user") or {}
            is_mine = author.get("login") == login if login else author.get("type") == "Bot"
            if is_mine and (comment.get("body") or "").startswith(marker):
                return comment
        if len(comments) < 100:
            break
    return None


def name_subject():
    """Names what was checked, so that each server, and each lock, has a comment of its own."""
    if os.environ["MCPVER_COMMAND"] == "status":
        return " ".join(["status", os.environ["MCPVER_LOCK"], *os.environ["MCPVER_SERVERS"].split()])
    return os.path.normpath(os.environ["MCPVER_CONFIG"])


def is_worth_a_comment(report, json_path):
    """A compatible change may be the base branch's, since no file records it, so it starts no comment."""
    if report.startswith(NOTHING_TO_SAY):
        return False
    facts = json.loads(json_path.read_bytes()) if json_path.exists() else {}
    return "base" not in facts or not facts["passed"] or facts["base"]["has_decisions"]


def main():
    report, pull_request = Path(sys.argv[1]).read_text(encoding="utf-8"), os.environ["PULL_REQUEST"]
    marker = f"<!-- mcpver {sha256(name_subject().encode()).hexdigest()[:12]} -->\n"
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    report = shorten(report, MAX_COMMENT_BYTES, f"See [the job's summary and log]({run}).")
    api = httpx2.Client(
        base_url=f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/",
        headers={"Authorization": f"Bearer {os.environ['TOKEN']}", "Accept": "application/vnd.github+json"},
        timeout=30,
    )
    try:
        comment, body = own_comment(api, pull_request, marker), {"body": marker + report}
        if comment and comment["body"] != body["body"]:
            api.patch(f"issues/comments/{comment['id']}", json=body).raise_for_status()
        elif not comment and is_worth_a_comment(report, Path(sys.argv[2])):
            api.post(f"issues/{pull_request}/comments", json=body).raise_for_status()
    except httpx2.HTTPError as error:
        cause = (
            f"HTTP {error.response.status_code}"
            if isinstance(error, httpx2.HTTPStatusError)
            else type(error).__name__
        )
        print(
            f"::warning::mcpver could not comment ({cause}). That needs pull-requests: write, which a fork lacks."
        )


if __name__ == "__main__":
    main()
