"""The release gate: decides whether a server may be released, and under which version. It does no I/O."""
