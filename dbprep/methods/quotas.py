"""Dividing whole rows among parts."""

import math
from collections.abc import Sequence
from fractions import Fraction


def apportioned(sizes: Sequence[int], share: Fraction) -> list[int]:
    """Each size's share, rounded either way so that the total is right, but never all of it.

    A size of two or more gets at least one. The largest remainders are rounded up, the earlier on ties.
    """
    parts = [divmod(size * share.numerator, share.denominator) for size in sizes]
    counts = [
        min(max(whole, 1), size - 1) if size else 0 for size, (whole, _) in zip(sizes, parts, strict=True)
    ]
    short = math.floor(sum(sizes) * share + Fraction(1, 2)) - sum(counts)
    may_rise = [at for at, (whole, rest) in enumerate(parts) if rest and counts[at] == whole < sizes[at] - 1]
    for at in sorted(may_rise, key=lambda at: -parts[at][1])[: max(short, 0)]:
        counts[at] += 1
    return counts


def dealt(sizes: Sequence[int], hands: int) -> list[list[int]]:
    """What each hand gets of each size, when all are dealt in turn like cards."""
    found, start = [], 0
    for size in sizes:
        found.append([size // hands + ((hand - start) % hands < size % hands) for hand in range(hands)])
        start += size
    return found


def none_empty(ends: Sequence[int], size: int) -> list[int]:
    """Cuts through so many items, moved as little as leaves an item in every part."""
    moved = [0]
    for at, end in enumerate(ends):
        moved.append(min(max(end, moved[-1] + 1), size - len(ends) + at))
    return moved[1:]
