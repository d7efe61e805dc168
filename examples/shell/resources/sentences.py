"""A spout that emits about a hundred sentences a second."""

import itertools
import time

import protocol

SENTENCES = [
    "the bora blows from the mountains to the sea",
    "a cold wind clears the sky",
    "the boats wait in the harbour",
]

numbered = enumerate(itertools.cycle(SENTENCES))
for message in protocol.messages():
    if message["command"] == "next":
        number, sentence = next(numbered)
        protocol.emit(sentence, id=str(number))
        time.sleep(0.01)
    protocol.send(command="sync")
