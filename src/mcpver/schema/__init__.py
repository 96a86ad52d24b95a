"""Works out what changed between two JSON Schemas, as a caller would see it. It knows nothing of MCP.

`reading` puts a schema in a normal form, `diff` compares two of them, and `witness` builds the example
values that prove a change.
"""
