"""The use cases, with one module for each. The commands and the Python API both call them."""
