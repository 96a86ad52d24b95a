"""Shows today's server as an earlier release was, and refuses the calls that it cannot serve faithfully.

builder.py builds the view. drift.py compares the parameters, values.py their values, and defaults.py
supplies the defaults that changed.
"""
