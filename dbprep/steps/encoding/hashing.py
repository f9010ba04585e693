"""Categories hashed into a fixed number of buckets."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.sql import draws, views
from dbprep.sql.columns import formula
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.table import Output
from dbprep.types import TINYINT

Buckets = Annotated[int, msgspec.Meta(ge=2, lt=2**31, description="a whole number from 2 to 2,147,483,647")]


class HashEncode(Stateless, Transform[None]):
    """Put each value, seen or not, into a bucket by its MD5 hash. Missing is hashed like a value.

    Args:
        buckets: How many.
        output: A 0/1 column per bucket ("indicators"), or the bucket's "index" from 0.
        seed: Varies which values share a bucket.
    """

    columns: Columns = columns_or(categorical())
    buckets: Buckets = 16
    output: Literal["indicators", "index"] = "indicators"
    seed: int = 0

    summary = "hashes categories into buckets"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL, Kind.TEXT)

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            bucket = draws.Dice([self.seed, "bucket"], draws.by_key([column])).below(self.buckets)
            bucket.name = f"{column.name}_bucket"
            if self.output == "index":
                yield Output(column, views.of_kind(bucket, Kind.CATEGORICAL), "bucket", "in_place")
                continue
            for number in range(self.buckets):
                flag = formula("steps/encoding.indicator", bucket, type=TINYINT, number=number)
                yield Output(column, flag, f"hash{number}", is_complete=True, codes=(0, 1))
