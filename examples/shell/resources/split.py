"""A bolt that emits each word of a sentence."""

import protocol

for sentence in protocol.tuples():
    for word in sentence["tuple"][0].split():
        protocol.emit(word, anchors=[sentence["id"]])
