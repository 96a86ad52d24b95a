"""One short function a command; also the Python API."""
