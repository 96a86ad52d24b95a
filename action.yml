name: mcpver
description: Gate an MCP server's release, or watch the locked servers that you use. Writes the job summary and a pull-request comment.
branding:
  icon: git-pull-request
  color: red
inputs:
  command:
    description: check gates your own server. status compares the servers that you use with mcpver.lock.
    default: check
  config:
    description: For check, the server's mcpver.toml.
    default: mcpver.toml
  baseline:
    description: For check, the release to compare with, on a hotfix branch. By default the last.
    default: ""
  base:
    description: For check, the branch or commit whose sign-offs and migrations are left out. By default the base of the pull request, or of the merge queue's entry. Empty reports everything.
    default: ${{ github.event.merge_group.base_sha || github.base_ref }}
  lock:
    description: For status, the lock. By default mcpver.lock at the project's root.
    default: ""
  servers:
    description: For status, the keys of the servers to check, one on each line. By default all.
    default: ""
  sarif:
    description: Also write the findings to this file, as SARIF.
    default: ""
  comment:
    description: Whether to comment on a pull request. That needs the pull-requests write permission.
    default: "true"
  token:
    description: The token to comment with. The server never sees it.
    default: ${{ github.token }}
  extras:
    description: The extras to install, with commas between them. A [smoke] table needs embed, or llm.
    default: ""
  python:
    description: The Python, 3.11 or newer, to install mcpver with. The server's own is left alone.
    default: python3
runs:
  using: composite
  steps:
    - name: Install mcpver
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        EXTRAS: ${{ inputs.extras }}
      # Not put on PATH, where its python would stand in for the server's.
      run: |
        if [ ! -x "$RUNNER_TEMP/mcpver/bin/mcpver" ] || [ -n "$EXTRAS" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/mcpver"
          "$RUNNER_TEMP/mcpver/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        fi
    - name: Check the server
      id: check
      shell: bash
      env:
        MCPVER_COMMAND: ${{ inputs.command }}
        MCPVER_CONFIG: ${{ inputs.config }}
        MCPVER_BASELINE: ${{ inputs.baseline }}
        MCPVER_BASE: ${{ inputs.base }}
        MCPVER_LOCK: ${{ inputs.lock }}
        MCPVER_SERVERS: ${{ inputs.servers }}
        MCPVER_SARIF: ${{ inputs.sarif }}
      run: |
        report="$RUNNER_TEMP/mcpver-report.md"
        rm -f "$RUNNER_TEMP/mcpver-report.json"
        case "${MCPVER_COMMAND:-check}" in
          check)
            flags=(check --config "$MCPVER_CONFIG")
            if [ -n "$MCPVER_BASELINE" ]; then flags+=(--baseline "$MCPVER_BASELINE"); fi
            if [ -n "$MCPVER_BASE" ]; then
              folder=$MCPVER_CONFIG
              if [ ! -d "$folder" ]; then folder=$(dirname -- "$folder"); fi
              if bash "$GITHUB_ACTION_PATH/action/fetch-base.sh" "$folder" "$MCPVER_BASE"; then
                flags+=("--base=origin/$MCPVER_BASE" --write "json=$RUNNER_TEMP/mcpver-report.json")
              else
                echo "::warning::mcpver could not fetch the base branch, so it reports every change since the last release. Check out with fetch-depth: 0."
              fi
            fi
            ;;
          status)
            flags=(status --connect)
            if [ -n "$MCPVER_LOCK" ]; then flags+=("--lock=$MCPVER_LOCK"); fi
            while read -r key; do
              if [ -n "$key" ]; then flags+=("--server=$key"); fi
            done <<<"$MCPVER_SERVERS"
            ;;
          *)
            echo "::error::The input command must be check or status."
            exit 2
            ;;
        esac
        flags+=(--format github --write "markdown=$report")
        if [ -n "$MCPVER_SARIF" ]; then flags+=(--write "sarif=$MCPVER_SARIF"); fi
        printf '## mcpver could not check\n\nThe job log has the cause.\n' >"$report"
        code=0
        "$RUNNER_TEMP/mcpver/bin/mcpver" "${flags[@]}" || code=$?
        "$RUNNER_TEMP/mcpver/bin/python" "$GITHUB_ACTION_PATH/action/shorten.py" "$report"
        echo "code=$code" >>"$GITHUB_OUTPUT"
    - name: Comment on the pull request
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        MCPVER_COMMAND: ${{ inputs.command }}
        MCPVER_CONFIG: ${{ inputs.config }}
        MCPVER_LOCK: ${{ inputs.lock }}
        MCPVER_SERVERS: ${{ inputs.servers }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/mcpver/bin/python" "$GITHUB_ACTION_PATH/action/comment.py" "$RUNNER_TEMP/mcpver-report.md" "$RUNNER_TEMP/mcpver-report.json"
    - name: Give the verdict
      shell: bash
      env:
        CODE: ${{ steps.check.outputs.code }}
      run: exit "$CODE"
