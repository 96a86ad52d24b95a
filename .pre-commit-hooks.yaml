# `system`, because in an environment of the hook's own, `python` would not be the server's.
- id: mcpver-check
  name: mcpver check
  description: Refuse a change to an MCP server's contract that is not signed off.
  entry: mcpver check
  language: system
  pass_filenames: false
  always_run: true
- id: mcpver-lint
  name: mcpver lint
  description: Find MCP tool designs that break easily, and what clients refuse.
  entry: mcpver lint
  language: system
  pass_filenames: false
  always_run: true
