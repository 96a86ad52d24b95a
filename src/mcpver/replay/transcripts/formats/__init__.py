"""One module for each transcript format. The first reader that takes a value keeps it."""

from mcpver.replay.transcripts.formats.reader import TranscriptReader
from mcpver.support.package_members import members_of


def _find_readers() -> list[type[TranscriptReader]]:
    readers: list[type[TranscriptReader]] = []
    for member in members_of(__name__, __path__):
        if isinstance(member, type) and TranscriptReader in member.__bases__:
            readers.append(member)
    return sorted(readers, key=lambda reader: reader.takes_leftovers)


READERS = _find_readers()
