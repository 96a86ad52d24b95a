"""Takes a tool's result back to the form that an old caller expects. Start at `conversion.py`."""
