"""The parts of `upgrade`: the version pins, the patch and the verdict."""
