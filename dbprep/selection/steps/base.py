"""What the selecting steps share."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import ClassVar

from dbprep.errors import DataError
from dbprep.learners.base import DENSE
from dbprep.schema import Kind
from dbprep.sql.columns import Column
from dbprep.step import Inputs, SelectingStep, State
from dbprep.table import Output


class Choosing(SelectingStep[State]):
    """A step that leaves some of its columns out, and the others as they are."""

    accepts: ClassVar[tuple[Kind, ...]] = DENSE
    learns_its_outputs = True

    @abstractmethod
    def kept(self, state: State) -> Container[str]: ...

    def replaced(self, state: State, inputs: Inputs) -> Sequence[Column]:
        kept = self.kept(state)
        if not kept and len(inputs.columns) == len(inputs.table.output(with_target=False)):
            problem = "it finds no feature worth keeping, so the output would have no columns"
            raise DataError(
                problem, 'See their scores with rank. For rare classes, give a Wrapper metric="log_loss".'
            )
        return [column for column in inputs.columns if column.name not in kept]

    def outputs(self, state: State, inputs: Inputs) -> Iterable[Output]:
        return ()
