"""Damages a sample in seeded ways, for fuzzing."""

import random

_SPLINTERS = (
    *(bytes([byte]) for byte in b"\0\n\r\t \"'\\[]{}<>&*=:,.#-/%!?\xff"),
    *(
        word.encode()
        for word in ("²", "٣", "\ufeff", "\u2028", "9" * 5000, "-1", "true", "[[", "..")
    ),
)


def damaged(sample, count):
    chance = random.Random(sample)
    for _ in range(count):
        data = bytearray(sample)
        for _ in range(chance.choice((1, 1, 2, 5))):
            at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
            piece = chance.choice((b"", chance.choice(_SPLINTERS), data[other : other + 30]))
            data[at : at + chance.choice((0, 1, 1, 4, 30))] = piece
        yield bytes(data)
