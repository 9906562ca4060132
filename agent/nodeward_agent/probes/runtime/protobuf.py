"""Decodes the part of protobuf's wire format that the agent's gRPC calls need.

The protobuf package and CRI's generated stubs would cost every agent more memory than all of its
own code, to read five strings.
"""

from collections.abc import Iterator

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5


def fields(message: bytes, number: int) -> list[bytes]:
    """Returns each value of a string or message field. Raises ValueError if it is malformed."""
    return [value for found, value in _walk(message) if found == number]


def string(message: bytes, number: int) -> str:
    """Returns the last value of a string field, or "" if it is absent."""
    values = fields(message, number)
    return values[-1].decode(errors="replace") if values else ""


def _walk(message: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        kind = key & 7
        if kind == _VARINT:
            _, at = _varint(message, at)
        elif kind == _BYTES:
            size, at = _varint(message, at)
            yield key >> 3, message[at : at + size]
            at += size
        elif kind in (_FIXED64, _FIXED32):
            at += 8 if kind == _FIXED64 else 4
        else:
            raise ValueError(f"unknown wire type {kind}")
    if at > len(message):
        raise ValueError("the message is cut short")


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("a number is cut short")
