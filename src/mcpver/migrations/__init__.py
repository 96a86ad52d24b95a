"""The migrations that a maintainer declares, and the manifest that carries them to a runtime."""
