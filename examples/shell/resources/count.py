"""A bolt that counts words, and logs each time that one reaches another five hundred."""

from collections import Counter

import protocol

counts: Counter[str] = Counter()
for received in protocol.tuples():
    [word] = received["tuple"]
    counts[word] += 1
    if counts[word] % 500 == 0:
        protocol.send(command="log", msg=f"{word}: {counts[word]}")
