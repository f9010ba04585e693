"""Writing a Parquet or CSV file, or a folder of partitions. Each is drafted whole, and then swapped in."""

from collections.abc import Sequence
from pathlib import Path

from dbprep.engines.duckdb_sources import statement
from dbprep.engines.duckdb_writer import Writer
from dbprep.engines.locations import File
from dbprep.errors import DestinationError
from dbprep.files import already_exists, check_writable, draft_of, link_or_copy


class FileWriter(Writer):
    def check(self) -> None:
        path, mode = Path(self._file.path), self.destination.mode
        if not (partitions := tuple(self._partitions())) or not path.exists():
            check_writable(path, replace=mode != "create")
            return
        if not path.is_dir():
            raise DestinationError(f"{self.destination} is a file, and partitions need a folder")
        found = set(map(self._levels, self._stored()))
        if found and mode == "create":
            raise already_exists(f"the folder {self.destination}")
        for levels in found - {partitions} if self.destination.adds else ():
            problem = f"{self.destination} is partitioned by {', '.join(map(repr, levels))}"
            raise DestinationError(problem, "Pass that as partition_by=.")

    def write(self, query: str) -> int:
        with draft_of(Path(self._file.path), adds=self.destination.adds) as draft, self.batch(query) as batch:
            self.check()
            if self._partitions():
                return self._write_folder(batch, draft)
            if not (self.destination.adds and Path(self._file.path).exists()):
                return self._copy(batch, draft)
            if self._file.format == "parquet":
                old = statement("everything", statement("writing.parquet_files", [self._file.pattern], {}))
            else:
                old = statement("writing.written_csv", self._file)
            both, kept = self._after(old, batch)
            return self._copy(both, draft) - kept

    @property
    def _file(self) -> File:
        assert isinstance(self.destination.place, File)
        return self.destination.place

    def _copy(self, query: str, path: Path) -> int:
        copy = statement("writing.copy", query, str(path), self._file, self.types(query), self._partitions())
        return int(self.run(copy)[0][0])

    def _after(self, old: str, batch: str) -> tuple[str, int]:
        """The old rows that stay and then the new ones, and how many stay."""
        # CSV has no types. Its cells are kept as they are, and compared as the output's types read them.
        ours = self.types(batch) if self._file.format == "csv" else {}
        kept = statement("writing.unmatched", old, self._new(batch, old), self.destination.on, ours)
        ((count,),) = self.run(statement("writing.count", kept))
        return statement("writing.together", kept, self._new(batch, old)), count

    def _new(self, batch: str, old: str) -> str:
        present = self.types(old)
        if self._file.format == "csv":
            return statement(
                "writing.in_types", batch, self.destination.types_for(list(self.types(batch)), present)
            )
        return self.conformed(batch, present)

    def _write_folder(self, batch: str, draft: Path) -> int:
        """Only the files that lose rows are written again. The others are linked into the draft."""
        untouched, kept = self._stored() if self.destination.adds else [], 0
        if untouched:
            types = self.types(batch)
            partitions = {name: types.get(name, "VARCHAR") for name in self._partitions()}

            def rows_of(paths: Sequence[Path], *, named: bool = False) -> str:
                patterns = [File(str(path), "parquet").pattern for path in paths]
                return statement(
                    "everything", statement("writing.parquet_files", patterns, partitions, named)
                )

            batch, touched = self._new(batch, rows_of(untouched)), []
            if on := self.destination.on:
                matches = statement("writing.matched_files", rows_of(untouched, named=True), batch, on)
                touched = [Path(name) for (name,) in self.run(matches)]
            if touched:
                batch, kept = self._after(rows_of(touched), batch)
                untouched = list(set(untouched) - set(touched))
        rows = self._copy(batch, draft) - kept
        for path in untouched:
            link_or_copy(path, draft / path.relative_to(self._file.path))
        return rows

    def _partitions(self) -> Sequence[str]:
        """Those that the user named, or else those of the folder that is added to."""
        if self.destination.partition_by or not (self.destination.adds and Path(self._file.path).is_dir()):
            return self.destination.partition_by
        return next(map(self._levels, self._stored()), ())

    def _levels(self, path: Path) -> tuple[str, ...]:
        return tuple(part.partition("=")[0] for part in path.relative_to(self._file.path).parent.parts)

    def _stored(self) -> list[Path]:
        """The folder's Parquet files. It is replaced as a whole, so it must hold nothing else of worth."""
        root, found = Path(self._file.path), []
        for path in root.rglob("*"):
            is_partitioned = all("=" in part for part in path.relative_to(root).parent.parts)
            if path.is_dir() and "=" in path.name and not path.is_symlink():
                continue
            if is_partitioned and path.suffix == ".parquet" and path.parent != root:
                found.append(path)
            elif path.name not in ("_SUCCESS", ".DS_Store") and path.suffix != ".crc":
                problem = f"the folder {self.destination} holds {path.name!r}, which is no partition"
                raise DestinationError(problem, "Name a folder of its own.")
        return sorted(found)
