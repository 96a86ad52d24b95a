"""One module for each kind of transcript. Each has a `Reader`, and the first that takes a value keeps it."""

from mcpver.replay.transcripts.formats.reader import TranscriptReader
from mcpver.support.package_members import members_of

_DEFINED: list[type[TranscriptReader]] = [
    it for it in members_of(__name__, __path__) if isinstance(it, type) and TranscriptReader in it.__bases__
]
READERS = sorted(_DEFINED, key=lambda reader: reader.takes_leftovers)
