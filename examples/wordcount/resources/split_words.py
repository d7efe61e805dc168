"""Splits lines into lower-case words, using Apache Storm's own storm.py."""

import string
import unicodedata
from collections.abc import Iterator

import storm

BYTE_ORDER_MARK = "\ufeff"


def is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def words(line: str) -> Iterator[str]:
    """A word is what stands between spaces, less the punctuation at its ends."""
    for token in line.removeprefix(BYTE_ORDER_MARK).lower().split():
        if word := token.strip("".join(filter(is_punctuation, token))):
            yield word


class SplitWords(storm.BasicBolt):  # type: ignore[misc]
    def process(self, tup: storm.Tuple) -> None:
        for word in words(tup.values[0]):
            storm.emit([word])


SplitWords().run()
