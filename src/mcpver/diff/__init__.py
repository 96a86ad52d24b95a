"""Two contracts become findings. Pure."""
