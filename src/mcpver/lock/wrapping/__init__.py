"""Puts the guard in the clients' entries, and takes it out again. The two undo each other byte for byte."""
