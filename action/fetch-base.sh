#!/usr/bin/env bash
# Usage: fetch-base.sh FOLDER BASE
# Makes origin/BASE, and the commit at which HEAD left it, available in a checkout. BASE is a branch or a commit.
set -uo pipefail
cd "$1" || exit
base=$2
git check-ref-format "refs/remotes/origin/$base" || exit
head=$(git rev-parse --verify HEAD) || exit

has_merge_base() {
  git merge-base "refs/remotes/origin/$base" HEAD >/dev/null 2>&1
}

fetch() {
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules origin "+$base:refs/remotes/origin/$base" "$@"
}

is_shallow() {
  [ "$(git rev-parse --is-shallow-repository)" = true ]
}

if has_merge_base; then exit 0; fi
if is_shallow; then
  # A pull request is checked out as a merge into its base, so a little history is nearly always enough.
  fetch --depth=50 "$head" || exit
  if ! has_merge_base && is_shallow; then fetch --unshallow "$head"; fi
else
  fetch
fi
has_merge_base
