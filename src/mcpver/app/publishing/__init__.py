"""The use cases that tell others about releases: notes, history, manifest and notify."""
