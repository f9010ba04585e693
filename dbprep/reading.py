"""Querying a source's computed columns, of which the costly ones are worked out ahead and stored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import pyarrow as pa

from dbprep.arrays import one_blas_thread, overlapped
from dbprep.engines import Engine
from dbprep.names import Namer
from dbprep.sql import composer
from dbprep.sql.columns import Column, Derivation, Formula, Input, Joined, Lookup, Product, lineage
from dbprep.sql.products import Multiplier

# The multiplications per row from which BLAS beats SQL. Storing its results adds some for each stored column.
WORTH_STREAMING, WORTH_STORING = 100, 25


class Reader(ExitStack):
    """What it stores lasts until its block ends, and `engine` then reads that instead of the source.

    Later queries may rely on the `wanted` columns and on what those are made from. If it `rereads`, as a fit
    does, all that it stores is wanted too. If it is `lazy`, nothing is stored.
    """

    def __init__(
        self, engine: Engine, wanted: Iterable[Column] = (), *, rereads: bool = False, lazy: bool = False
    ) -> None:
        super().__init__()
        self.engine = engine
        self.order: composer.Order = "kept"
        self._wanted, self._rereads, self._lazy = list(wanted), rereads, lazy
        self._held: dict[Derivation, str] = {}
        self._looked_up: set[Column] = set()

    def select(self, outputs: Mapping[str, Column], *, order: composer.Order | None = None) -> str:
        self._store_costly(list(outputs.values()))
        return self._select(outputs, order)

    def summarize(self, macro: str, *groups: Sequence[Column], **constants: Any) -> str:
        self._store_costly([column for group in groups for column in group])
        engine = self.engine
        return composer.summarize(engine.layout.sql, macro, groups, engine.dialect, self._held, **constants)

    def fetch(self, macro: str, *groups: Sequence[Column], **constants: Any) -> list[tuple[Any, ...]]:
        query = self.summarize(macro, *groups, **constants)
        return self.engine.fetch(query)

    def arrays(self, columns: Sequence[Column], rows: int | None = None) -> Iterator[list[pa.Array]]:
        """The columns in batches, in the source's order. A last product is not stored."""
        needed = lineage(columns, self._held)
        inner = {
            _product_of(read)
            for column in needed
            if column.origin not in self._held
            for read in column.origin.inputs
        }
        last = [each for each in self._products(columns) if each not in inner]
        read = [column for column in columns if _product_of(column) not in last]
        read = list(dict.fromkeys([*read, *(column for product in last for column in product.inputs)]))
        query, multipliers = self.select(numbered(read)), {each: Multiplier(each) for each in last}

        def complete(batch: pa.RecordBatch) -> list[pa.Array]:
            found = {column.origin: array for column, array in zip(read, batch.columns, strict=True)}
            for product, multiply in multipliers.items():
                results = multiply([found[column.origin] for column in product.inputs])
                found.update(zip((column.origin for column in product.results), results, strict=True))
            return [found[column.origin] for column in columns]

        # A caller who asks for batches works between them, and must find BLAS as it left it.
        threads = self.engine.threads() if last and not rows else 0
        with (
            one_blas_thread() if threads else nullcontext(),
            self.engine.batches(
                query, min(rows or 2**20, rows_per_batch(len(read) + len(columns)))
            ) as batches,
        ):
            yield from overlapped(complete, batches, threads)

    def _select(self, outputs: Mapping[str, Column], order: composer.Order | None = None) -> str:
        engine = self.engine
        return composer.select(
            engine.layout.sql, outputs, engine.dialect, self._held, order=order or self.order
        )

    def _products(self, columns: Sequence[Column]) -> list[Product]:
        computed = (column for column in lineage(columns, self._held) if column.origin not in self._held)
        products = dict.fromkeys(filter(None, map(_product_of, computed)))
        return [product for product in products if product.weights.size >= WORTH_STREAMING]

    def _store_costly(self, columns: Sequence[Column]) -> None:
        if self._lazy:
            return
        for product in self._products(columns):
            outputs, held = self._carried(columns, product.results)
            types = self.engine.layout.types or {}
            cost = WORTH_STREAMING + WORTH_STORING * (len(outputs) + len(product.results))
            if product.weights.size >= cost and self.engine.can_map(
                types[name] for name in outputs if name in types
            ):
                self._store_product(product, outputs, held)
        lists = [
            c for c in lineage(columns, self._held) if _is_looked_up_list(c) and c.origin not in self._held
        ]
        is_again = not self._looked_up.isdisjoint(lists)
        self._looked_up.update(lists)
        if is_again:
            outputs, held = self._carried(columns, lists)
            query = self._select(outputs | {held[column.origin]: column for column in lists})
            self._move_to(self.engine.staged(query), held, lists)

    def _store_product(
        self, product: Product, outputs: dict[str, Column], held: dict[Derivation, str]
    ) -> None:
        names, multiply = [held[column.origin] for column in product.results], Multiplier(product)
        namer = Namer([*outputs, *names])
        query = self._select(outputs | {namer.claim("input"): column for column in product.inputs})
        rows = rows_per_batch(len(outputs) + len(product.inputs) + len(names))
        stored = self.engine.mapped(query, multiply, len(product.inputs), names, rows)
        self._move_to(stored, held, product.results)

    def _carried(
        self, columns: Sequence[Column], new: Sequence[Column]
    ) -> tuple[dict[str, Column], dict[Derivation, str]]:
        """What must be stored beside some new columns, and the names of all that will then be held."""
        outputs, held = {}, {}
        for column in lineage([*self._wanted, *columns], {*self._held, *(each.origin for each in new)}):
            if isinstance(column.origin, Input):
                outputs[column.origin.name] = column
            elif name := self._held.get(column.origin):
                outputs[name], held[column.origin] = column, name
        namer = Namer(outputs)
        return outputs, held | {column.origin: namer.claim(column.name) for column in new}

    def _move_to(
        self, stored: AbstractContextManager[Engine], held: dict[Derivation, str], new: Sequence[Column]
    ) -> None:
        self.engine, self._held = self.enter_context(stored), held
        if self._rereads:
            self._wanted += new


def numbered(columns: Sequence[Column]) -> dict[str, Column]:
    return {f"v{position}": column for position, column in enumerate(columns)}


def rows_per_batch(width: int) -> int:
    """Few enough to stay in the processor's cache."""
    return max(2048, min(32_768, 2**22 // width))


def _product_of(column: Column) -> Product | None:
    return column.origin.product if isinstance(column.origin, Formula) else None


def _is_looked_up_list(column: Column) -> bool:
    table = column.origin.inputs[0].origin if isinstance(column.origin, Joined) else None
    return isinstance(table, Lookup) and bool(table.per_item)
