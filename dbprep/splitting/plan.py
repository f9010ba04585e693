"""What the user asked of a split, or of folds."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal

from dbprep.errors import ParameterError
from dbprep.methods import quotas
from dbprep.names import fold
from dbprep.parameters import Declaration, Name, Names, as_tuple
from dbprep.schema import KindName, Settings


class Split(Declaration):
    test: float | None
    k: int | None
    stratify: Names | None
    group: Names | None
    order_by: Names | None
    key: Names | None
    seed: int
    target_kind: Literal["class", "number"] | None
    kinds: Mapping[Name, KindName] | None

    def validate(self) -> None:
        if self.order_by and (self.stratify or self.group or self.seed):
            problem = "order_by leaves nothing to chance, so it cannot go with stratify, group or seed"
            raise ParameterError(problem, "Moving rows across the cut would let a model train on the future.")
        if self.target_kind and not self.stratify:
            raise ParameterError("target_kind needs stratify")

    @property
    def settings(self) -> Settings:
        """Keys and groups are read as they are written."""
        keys = set(map(fold, as_tuple(self.key)))
        return Settings(
            key=self.key,
            carry=[name for name in as_tuple(self.group) if fold(name) not in keys],
            kinds=self.kinds,
        )

    @property
    def is_by_key_alone(self) -> bool:
        return bool(self.key) and not (self.stratify or self.group or self.order_by)

    @property
    def test_part(self) -> int:
        """The lowest draws, or the latest times."""
        return int(bool(self.order_by))

    @property
    def shares(self) -> list[Fraction]:
        if self.k:
            return [Fraction(1, self.k)] * self.k
        test = Fraction(str(self.test))
        return [1 - test, test] if self.test_part else [test, 1 - test]

    def sizes(self, strata: Sequence[int]) -> list[list[int]]:
        """Of each part, within strata of these sizes."""
        if self.k:
            return quotas.dealt(strata, self.k)
        tests = zip(strata, quotas.apportioned(strata, self.shares[self.test_part]), strict=True)
        return [[size - test, test] if self.test_part else [test, size - test] for size, test in tests]

    def labels(self, attempt: int = 0) -> list[int | str]:
        """Of its draws. Splitting a part again by another share, or in another way, draws anew."""
        purpose = ("folds" if self.k else "split") + ("" if self.is_by_key_alone else " by rank")
        return [self.seed, purpose, str(self.k or self.test), attempt or ""]
