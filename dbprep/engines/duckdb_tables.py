"""Writing a table or a view. A single statement makes each change, so it is whole in any transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import urandom

from dbprep.engines.duckdb_sources import statement
from dbprep.engines.duckdb_writer import Writer, is_in_transaction
from dbprep.engines.locations import TableName
from dbprep.errors import DestinationError
from dbprep.files import already_exists


class TableWriter(Writer):
    def check(self) -> None:
        if self.destination.mode == "create" and self._present():
            raise already_exists(str(self.destination))

    def write(self, query: str) -> int:
        destination = self.destination
        if destination.is_view:
            return self._write_view(query)
        with self.batch(query) as batch:
            if destination.adds and (present := self._present()):
                change = statement(
                    "writing.insert", self.conformed(batch, present), self._parts, destination.on
                )
            else:
                change = self._creation("TABLE", batch)
            return int(self.run(change)[0][0])

    def _write_view(self, query: str) -> int:
        """DuckDB lets a view be replaced by one that reads itself, and then fails on every read of it."""
        with self._transaction():
            if self._present() and not self._binds_without_it(query):
                raise DestinationError(f"{self.destination} would read itself", "Give it another name.")
            self.run(self._creation("VIEW", query))
        return 0

    def _binds_without_it(self, query: str) -> bool:
        *schema, name = self._parts
        aside = f"dbprep_aside_{urandom(8).hex()}"
        self.run(statement("writing.rename", self._parts, aside))
        try:
            return bool(self._columns(query))
        finally:
            self.run(statement("writing.rename", [*schema, aside], name))

    def _creation(self, kind: str, query: str) -> str:
        replaces = self.destination.mode == "replace"
        return statement("writing.create", kind, query, self._parts, replaces, self._is_temporary())

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """The caller's, if one is open."""
        if is_in_transaction(self.run):
            yield
            return
        self.run("BEGIN")
        try:
            yield
        except BaseException:
            self.run("ROLLBACK")
            raise
        self.run("COMMIT")

    @property
    def _parts(self) -> Sequence[str]:
        assert isinstance(self.destination.place, TableName)
        return self.destination.place.parts

    def _present(self) -> dict[str, str]:
        return self._columns(statement("everything", statement("table", self._parts)))

    def _columns(self, query: str) -> dict[str, str]:
        try:
            return self.types(query)
        except DestinationError:  # binding fails without harm to a transaction
            return {}

    def _is_temporary(self) -> bool:
        """A permanent table would be hidden behind a temporary one of the same name."""
        *schema, name = self._parts
        if schema:
            return [part.lower() for part in schema] in (["temp"], ["temp", "main"])
        return bool(self.run(statement("writing.temporary_named", name)))
