"""UTF-8 copies of CSV files in the encodings that DuckDB lacks."""

import glob
import io
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from dbprep.engines.locations import File
from dbprep.errors import SourceError


def in_utf8(file: File) -> File:
    """The copies last as long as the process, since a lazy relation may read them at any time."""
    paths = sorted(map(Path, glob.glob(file.pattern, recursive=True)))  # noqa: PTH207
    if not paths:
        return file
    stamps = tuple((path.resolve(), path.stat().st_mtime_ns, path.stat().st_size) for path in paths)
    try:
        folder = _copies(stamps, file.csv.codec)
    except UnicodeError as error:
        raise SourceError(
            f"{file.path!r} is not in that encoding: {error}", "Pass another encoding=."
        ) from error
    return replace(file, csv=replace(file.csv, encoding="utf-8"), copies=f"{glob.escape(folder.name)}/*.csv")


@cache
def _copies(stamps: tuple[tuple[Path, int, int], ...], codec: str) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="dbprep-")
    for at, (path, *_) in enumerate(stamps):
        with (
            io.TextIOWrapper(pa.input_stream(str(path)), codec, newline="") as text,
            Path(folder.name, f"{at:06}.csv").open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
    return folder
