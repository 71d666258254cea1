"""Converts between Python's sets of ids and the two forms in which a bitmap travels."""

from array import array
from collections.abc import Iterable

from pyroaring import BitMap64

# One id stands for the set of that id, and bytes for a set in portable Roaring.
Ids = Iterable[int] | int | bytes


def to_bytes(ids: Ids) -> bytes:
    if isinstance(ids, bytes | bytearray | memoryview):
        return bytes(ids)
    if isinstance(ids, str):
        raise TypeError("a bitmap takes integers; send a list in text as $1::text::bitmap")
    signed = array("q", [ids] if isinstance(ids, int) else ids)
    return BitMap64(array("Q", signed.tobytes())).serialize()  # pyroaring's ids are unsigned


def from_bytes(data: bytes) -> frozenset[int]:
    return frozenset(array("q", BitMap64.deserialize(data).to_array().tobytes()))


def to_text(ids: Ids) -> str:
    return "\\x" + to_bytes(ids).hex()


def from_text(text: str) -> frozenset[int]:
    """Reads {1,2,3}, or the hex that the server writes for more than 1,000 members."""
    if text.startswith("\\x"):
        return from_bytes(bytes.fromhex(text[2:]))
    return frozenset(int(member) for member in text.strip("{}").split(",") if member)
