"""Seeded damage to a file, aimed at what its format holds so that it gets past the first check."""

import json
import math
import zlib

import numpy as np

from dragoman.core.storage import MAGIC

_JUNK = [None, True, 0, -1, 1, 3, 2**31, 10**30, 0.5, 1e300, math.nan, "", "a", [], [1], [[]], {}]
_NOISE = [b"", b" ", b"\t", b"\n", b"\r", b"\0", b"\xff", b"9" * 30, b"1e999", "é".encode()]
_NOISE += [bytes([mark]) for mark in b"\"'<>&\\|=-,#[(*"]


def resealed(data):
    """An array file with the checksum that its damage calls for, so that other checks are met."""
    if not data.startswith(MAGIC):
        return data
    return bytes(data[:-4]) + zlib.crc32(data[:-4]).to_bytes(4, "little")


def damaged(data, chance):
    if not data or chance.random() < 0.1:
        return data[: chance.randrange(len(data) + 1)]
    if data.startswith(MAGIC):
        return resealed(_array_file(data, chance))
    if data.startswith(b"{") and chance.random() < 0.8:
        records = [data] if data.startswith(b"{\n") else data.splitlines()
        place = chance.randrange(len(records))
        records[place] = json.dumps(_with_junk(json.loads(records[place]), chance)).encode()
        return b"\n".join(records) + b"\n"
    for _ in range(chance.choice([1, 1, 3])):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        noise = chance.choice([chance.choice(_NOISE), data[other : other + 20]])
        data = data[:start] + noise + data[start + chance.choice([0, 1, 6]) :]
    return data


def _with_junk(value, chance):
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.05:
        return chance.choice(_JUNK)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _with_junk(value[key], chance)
    return value


def _array_file(data, chance):
    start = 16 + int.from_bytes(data[8:16], "little")
    header, body = json.loads(data[16:start]), bytearray(data[start:])
    if chance.random() < 0.3:
        header = _with_junk(header, chance)
    else:
        entry = chance.choice(list(header["arrays"].values()))
        array = np.frombuffer(body, entry["dtype"], math.prod(entry["shape"]), entry["offset"])
        if len(array):
            _spoil(array, chance)
    text = json.dumps(header).encode()
    text += b" " * (-(16 + len(text)) % 64)
    return MAGIC + len(text).to_bytes(8, "little") + text + body


def _spoil(array, chance):
    start = chance.choice([0, len(array) - 1, *chance.choices(range(len(array)), k=6)])
    if array.dtype.kind == "f":
        values = [0, -1, 1e-40, 1e30, -1e30, np.inf, -np.inf, np.nan]
    else:
        near = int(array[start])
        values = [0, 1, -1, -2, near - 1, near + 1, 2**31 - 1, -(2**31), int(chance.choice(array))]
    stop = start + chance.choice([1, 1, 1, 2, 20, len(array)])
    array[start:stop] = np.array(chance.choice(values)).astype(array.dtype)
