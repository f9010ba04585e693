"""Lays a graph of columns out as one flat SELECT.

Layers count up from the final SELECT (0) towards the source. An expression used once is written where
it is used. One used more often gets a place in the layer before its first use, and is passed down from there.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from dbprep.names import Namer
from dbprep.sql.columns import INPUT_ROW, Column, Derivation, Formula, Input, Joined, Label, Lookup, lineage
from dbprep.sql.quoting import identifier
from dbprep.sql.templates import Dialect, render

_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_TOKENS = re.compile(r"[\w.]+|\S")
_DEPTH = {"(": 1, "[": 1, "CASE": 1, ")": -1, "]": -1, "END": -1}


# Of the rows: any; the source's, if the engine keeps that where nothing shuffles them; or else by a sort.
Order = Literal["any", "kept", "sorted"]
# Computed columns that the source holds already, and their names there.
Held = Mapping[Derivation, str]
_NOTHING: Held = MappingProxyType({})


@dataclass
class Layer:
    source: str = ""
    name: str = ""
    labels: list[Label] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)
    items: list[tuple[str, str]] = field(default_factory=list)  # expression, name
    reads_twice: bool = False  # whether its joins read the layer before it too


def select(
    source: str,
    outputs: Mapping[str, Column],
    dialect: Dialect,
    held: Held = _NOTHING,
    *,
    order: Order = "kept",
) -> str:
    """One SELECT of the outputs."""
    layout = _Layout(source, held, list(outputs.values()), dialect, uses=1, order=order)
    layout.final.items = [(layout.expression(column), name) for name, column in outputs.items()]
    sort_key = layout.restores_order and layout.expression(INPUT_ROW)
    return render(dialect, "query.select", layout.earlier, layout.final, sort_key)


def summarize(
    source: str,
    macro: str,
    groups: Sequence[Sequence[Column]],
    dialect: Dialect,
    held: Held = _NOTHING,
    /,
    **constants: Any,
) -> str:
    """A query by a macro that gets the FROM clause, then a list of references for each group of columns."""
    roots = [column for group in groups for column in group]
    layout = _Layout(source, held, roots, dialect, uses=2, order="any")
    references = [[layout.expression(column) for column in group] for group in groups]
    body = render(dialect, macro, render(dialect, "query.rows", layout.final), *references, **constants)
    return render(dialect, "query.after", layout.earlier, layout.final, body)


class _Layout:
    def __init__(
        self, source: str, held: Held, roots: list[Column], dialect: Dialect, uses: int, order: Order
    ) -> None:
        self._dialect = dialect
        self._home: dict[Column, int] = {}  # the layer that computes a column, or first can read it
        self._last_read = dict.fromkeys(roots, 0)
        self._stored: set[Column] = set()
        self._references: dict[Column, str] = {}  # in the layer being written
        self._rendered: dict[Formula | str, list[str]] = {}
        self._columns = lineage(roots, held)
        self._read = {
            column: name
            for column in self._columns
            if (name := column.origin.name if isinstance(column.origin, Input) else held.get(column.origin))
        }
        top = self._place(Counter(roots * uses))
        shuffles = [
            self._home[column] for column in self._columns if _shuffles(column) and column not in self._read
        ]
        self.restores_order = order == "sorted" or (order == "kept" and bool(shuffles))
        if self.restores_order or INPUT_ROW in self._home:
            top = max(top, max(shuffles, default=0) + 1)
            self._number_rows(top)
        *self.earlier, self.final = self._write(source, top)

    def expression(self, column: Column) -> str:
        return self._references.get(column) or self._compute(column)

    def _place(self, uses: Counter[Column]) -> int:
        """Give each column its layer, and return the one that reads the source."""
        first_read = dict(self._last_read)
        in_subquery: set[Column] = set()  # where the other joins of the same layer are out of sight
        for column in reversed(self._columns):
            if column not in first_read:  # an input that its macro ignored
                continue
            origin, home = column.origin, first_read[column]
            reads: Iterable[Column] = origin.inputs
            if column in self._read:
                reads = ()
            elif isinstance(origin, Formula):
                reads = [origin.inputs[int(hole)] for hole in self._pieces(origin)[1::2]]
                if (uses[column] > 1 and origin.inputs) or _is_window(column):
                    self._stored.add(column)
                    home += 1
                elif column in in_subquery:
                    in_subquery.update(reads)
            elif isinstance(origin, Lookup) and origin.per_item:
                in_subquery.update(reads)
            elif column in in_subquery:
                home += 1
            self._home[column] = home
            for read in reads:
                uses[read] += 1 + (isinstance(origin, Formula) and origin.is_sealed)
                first_read[read] = max(first_read.get(read, home), home)
                self._last_read[read] = min(self._last_read.get(read, home), home)
        self._columns = [column for column in self._columns if column in self._home]
        return max(self._home.values(), default=0)

    def _number_rows(self, top: int) -> None:
        if INPUT_ROW not in self._home:
            self._columns.append(INPUT_ROW)
        self._stored.add(INPUT_ROW)
        self._home[INPUT_ROW] = top
        if self.restores_order:
            self._last_read[INPUT_ROW] = 0

    def _write(self, source: str, top: int) -> Iterable[Layer]:
        at_home: dict[int, list[Column]] = {}
        for column in self._columns:
            origin = column.origin
            if column in self._read:
                self._references[column] = f"t.{identifier(self._read[column])}"
            else:
                home = self._home[origin.inputs[0] if isinstance(origin, Joined) else column]
                at_home.setdefault(home, []).append(column)
        layer_names = Namer()
        for level in range(top, -1, -1):
            layer = self._open_layer(source, at_home.get(level, []))
            if level:
                stored = [column for column in at_home.get(level, []) if column in self._stored]
                self._pass_down(layer, level, [*self._references, *stored])
                layer.name = layer_names.claim(_layer_name(layer.labels))
                source = identifier(layer.name)
            yield layer

    def _open_layer(self, source: str, columns: list[Column]) -> Layer:
        layer = Layer(source)
        tables: dict[Column, str] = {}
        for column in columns:
            origin = column.origin
            if isinstance(origin, Lookup):
                tables[column] = f"lookup{len(tables) + 1}"
                keys = [self._operand(key) for key in origin.inputs]
                layer.joins.append(render(self._dialect, "query.join", tables[column], keys, origin, source))
                layer.reads_twice |= bool(origin.per_item)
            elif isinstance(origin, Joined):
                self._references[column] = f"{tables[origin.inputs[0]]}.c{origin.position}"
        # A step's outputs come after its helpers, so their label is the one that stays.
        labels = {column.label.name: column.label for column in columns if column.label}
        layer.labels = list(labels.values())
        return layer

    def _pass_down(self, layer: Layer, level: int, columns: list[Column]) -> None:
        namer, references = Namer(), {}
        names: dict[object, str] = {}  # by origin, since two columns may read the same one of the source
        for column in columns:
            if self._last_read[column] < level:
                origin = column.origin if column in self._read else column
                if origin not in names:
                    names[origin] = namer.claim(column.name)
                    layer.items.append((self.expression(column), names[origin]))
                references[column] = f"t.{identifier(names[origin])}"
        self._references = references

    def _pieces(self, origin: Formula) -> list[str]:
        """A formula's SQL, cut where it reads an input: text, the input's position, text, and so on."""
        if origin not in self._rendered:
            call = repr((origin.macro, len(origin.inputs), origin.constants))  # many columns share one
            if call not in self._rendered:
                holes = [f"\0{position}\0" for position in range(len(origin.inputs))]
                sql = render(self._dialect, origin.macro, *holes, **origin.constants)
                self._rendered[call] = sql.split("\0")
            self._rendered[origin] = self._rendered[call]
        return self._rendered[origin]

    def _compute(self, column: Column) -> str:
        origin = column.origin
        assert isinstance(origin, Formula)
        pieces = list(self._pieces(origin))
        for at in range(1, len(pieces), 2):
            read = origin.inputs[int(pieces[at])]
            is_argument = pieces[at - 1].endswith(("(", ", ")) and pieces[at + 1].startswith((")", ","))
            pieces[at] = self.expression(read) if is_argument else self._operand(read)
        return "".join(pieces)

    def _operand(self, column: Column) -> str:
        if reference := self._references.get(column):
            return reference
        text = self._compute(column)
        return text if _is_one_term(text) else f"({text})"


def _is_window(column: Column) -> bool:
    return isinstance(column.origin, Formula) and column.origin.reorders


def _shuffles(column: Column) -> bool:
    return isinstance(column.origin, Lookup) or _is_window(column)


def _layer_name(labels: Sequence[Label]) -> str:
    """After the steps that a layer completes or, failing those, the steps that it prepares for."""
    completed = [label.name for label in labels if label.summary]
    steps = completed or [label.name for label in labels]
    name = "_".join(steps) if len(steps) < 3 else f"{steps[0]}_to_{steps[-1]}"
    return name if completed else f"for_{name or 'output'}"


def _is_one_term(expression: str) -> bool:
    """Whether an expression is a lone constant, call or CASE, which no operator beside it can split."""
    depth, outside = 0, []
    for token in _TOKENS.findall(_QUOTED.sub("q", expression)):
        if depth == 0:
            outside.append(token)
        depth += _DEPTH.get(token, 0)
    return len(outside) == 1 or (outside[1:] == ["("] and outside[0].isidentifier() and outside[0] != "NOT")
