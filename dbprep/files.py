"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbprep.errors import DestinationError


def check_writable(path: Path, *, replace: bool) -> None:
    if not path.parent.is_dir():
        raise DestinationError(f"the folder {str(path.parent)!r} does not exist", "Create it first.")
    if path.is_dir():
        raise DestinationError(f"{str(path)!r} is a folder", "Name a file.")
    if path.exists() and not replace:
        raise already_exists(f"the file {str(path)!r}")


def already_exists(what: str) -> DestinationError:
    return DestinationError(f"{what} already exists", 'Use mode "replace" to overwrite it.')


@contextmanager
def draft_of(path: Path, *, replace: bool) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    from shutil import copymode
    from tempfile import TemporaryDirectory

    check_writable(path, replace=replace)
    real = path.resolve()
    try:
        with TemporaryDirectory(prefix=".dbprep-", dir=real.parent) as folder:
            yield (draft := Path(folder, path.name))
            check_writable(path, replace=replace)
            if real.exists():
                copymode(real, draft)  # a private file stays private
            draft.replace(real)
    except OSError as error:
        raise DestinationError(f"cannot write {str(path)!r}: {error.strerror or error}") from error
