"""Random draws that are the same, bit for bit, interpreted and compiled."""

import numpy as np

_64_BITS = 2**64 - 1


class Random:
    """SplitMix64 (Steele, Lea and Flood, 2014), with a stream for each run."""

    def __init__(self, seeds: np.ndarray) -> None:
        self.seeds = seeds
        self.state = seeds[0]

    def begin(self, run: int) -> None:
        self.state = int(self.seeds[run])

    def bits(self) -> int:
        z = self.state = (self.state + 0x9E3779B97F4A7C15) & _64_BITS
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _64_BITS
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _64_BITS
        return z ^ (z >> 31)

    def uniform(self) -> float:
        return (self.bits() >> 11) * 2.0**-53
