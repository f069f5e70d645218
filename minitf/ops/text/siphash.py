"""SipHash-2-4, by Jean-Philippe Aumasson and Daniel J. Bernstein (2012).

It is a hash with a key. Without the key, nobody can choose strings that will collide.
"""

from __future__ import annotations

import struct

_MASK = 2**64 - 1
_FIRST_STATE = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")


def siphash24(data: bytes, key0: int, key1: int) -> int:
    """A 64-bit hash of `data`, under the two halves of a 128-bit key.

    >>> hex(siphash24(bytes(range(15)), 0x0706050403020100, 0x0F0E0D0C0B0A0908))
    '0xa129ca6149be45e5'
    """
    v = [(word ^ key) & _MASK for word, key in zip(_FIRST_STATE, (key0, key1, key0, key1))]
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        v[3] ^= word
        _stir(v, rounds=2)
        v[0] ^= word
    v[2] ^= 0xFF
    _stir(v, rounds=4)
    return int(v[0] ^ v[1] ^ v[2] ^ v[3])


def _stir(v: list[int], rounds: int) -> None:
    """Each step adds one word to another, and then rotates it and mixes the sum back in."""
    for _ in range(rounds):
        for i, j, bits, own_bits in ((0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0), (2, 1, 17, 32)):
            total = (v[i] + v[j]) & _MASK
            v[i], v[j] = _rotated(total, own_bits), _rotated(v[j], bits) ^ total


def _rotated(x: int, bits: int) -> int:
    return (x << bits | x >> (64 - bits)) & _MASK
