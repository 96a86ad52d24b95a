"""Compares two schemas and lists their changes. Start at `walk.find_schema_changes`.

The comparison speaks of a sender and a receiver. For an input, callers that follow the old schema send,
and the new schema receives. For an output, the new schema sends, and callers that follow the old schema
receive. A change is safe if the receiver accepts everything that the sender may send.
"""
