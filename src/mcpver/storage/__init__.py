"""The file system, git and the clock: bounded reads, atomic writes and locks."""
