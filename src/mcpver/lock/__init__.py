"""Holds other people's servers to the definitions that their users approved.

`mcpver.lock` (lock_file.py) has the approvals. An `Offer` (offer.py) is what a server lists now. review/ compares
the two, and says how each difference is treated. guard/ serves that, and `status` and `accept` show it.
"""
