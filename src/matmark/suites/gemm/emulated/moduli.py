"""The moduli of Ozaki scheme II (Ozaki, Uchino and Imamura, 2025), and the constants that its kernels need."""

import math

import numpy as np

from matmark.devices.backend import Array

MODULI = 256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193  # pairwise coprime
FEWEST = 14  # with fewer, the error would pass the native product's
_DIGIT = 2**42


def _centred(value: int, modulus: int) -> int:
    return (value + modulus // 2) % modulus - modulus // 2


def log_norm(count: int) -> float:
    """Lines of this norm give sums of at most half the moduli's product, which their residues determine."""
    return (math.log2(math.prod(MODULI[:count])) - 1) / 2


def constants() -> Array:
    """pieces.h's Modulus, for each one. split.cl adds 2^63 to a value, and takes 128 from its residue."""

    def weights(modulus: int, first: int) -> int:
        return int.from_bytes(bytes(pow(256, place, modulus) for place in range(first, first + 4)), "little")

    rows = [(p, weights(p, 0), weights(p, 4), (128 - 2**63) % p, -(-(2**32) // p), round(2**38 / p)) for p in MODULI]
    return np.array(rows, np.uint32)


def _digits(value: int) -> tuple[int, int, int]:
    low = _centred(value, _DIGIT)
    middle = _centred((value - low) // _DIGIT, _DIGIT)
    return low, middle, (value - low - middle * _DIGIT) // _DIGIT**2


def rebuilding_weights() -> Array:
    """rebuild.cl's `weights`. A modulus's weight is 1 by that modulus, and 0 by the others."""
    table = np.zeros((len(MODULI) + 1, len(MODULI) + 1, 4))
    for count in range(FEWEST, len(MODULI) + 1):
        product = math.prod(MODULI[:count])
        for number, modulus in enumerate(MODULI[:count]):
            others = product // modulus
            table[count, number, :3] = _digits(_centred(others * pow(others, -1, modulus), product))
        table[count, -1] = *_digits(product), 1 / product
    return table
