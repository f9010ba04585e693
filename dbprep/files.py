"""Writing a file or a folder whole, or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dbprep.errors import DestinationError, LockedError, ParameterError

_DRAFT = ".dbprep-draft-"


def check_writable(path: Path, *, replace: bool) -> None:
    """Of a file."""
    if not os.path.isdir(path.parent):  # noqa: PTH112 - these never raise, even for too long a name
        raise DestinationError(f"the folder {str(path.parent)!r} does not exist", "Create it first.")
    if os.path.isdir(path):  # noqa: PTH112
        raise DestinationError(f"{str(path)!r} is a folder", "Name a file, or pass partition_by=.")
    if os.path.exists(path) and not replace:  # noqa: PTH110
        raise already_exists(f"the file {str(path)!r}")


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise ParameterError(f"{given!r} is not a path")
    return Path(given)


def already_exists(what: str) -> DestinationError:
    return DestinationError(f"{what} already exists", 'Pass mode="replace" to overwrite it.')


def write_text(path: Path, text: str) -> None:
    with drafted_text(path, text):
        pass


@contextmanager
def drafted_text(path: Path, text: str) -> Iterator[None]:
    """The text is on the disk before the block, and takes the place of `path` after it."""
    check_writable(path, replace=True)
    with draft_of(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
        yield


@contextmanager
def draft_of(path: Path, *, overwrites: bool = True) -> Iterator[Path]:
    """Where to make a file or a folder, which takes the place of `path` if the block succeeds.

    Unless it `overwrites`, it must not undo what another process has written meanwhile.
    """
    from shutil import copymode
    from tempfile import TemporaryDirectory

    real = Path(os.path.realpath(path))
    try:
        with ExitStack() as stack:
            with _held(real.parent, waits=True):  # or another sweep could take the new folder for a dead one
                _sweep(real)
                folder = stack.enter_context(TemporaryDirectory(prefix=_DRAFT, dir=real.parent))
                stack.enter_context(_held(Path(folder)))
            before = _version(real)
            yield (draft := Path(folder, "draft"))  # without an extension, so that no glob finds it
            with _held(real.parent, waits=True):
                if not overwrites and _version(real) != before:
                    problem = f"another process has changed {str(path)!r} meanwhile"
                    raise LockedError(problem, "Nothing was written. Try again.")
                if real.exists():
                    copymode(real, draft)  # a private file stays private
                _swap(draft, real)
    except OSError as error:
        raise DestinationError(f"cannot write {str(path)!r}: {error.strerror or error}") from error


def link_or_copy(source: Path, destination: Path) -> None:
    from shutil import copy2

    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        destination.hardlink_to(source)
    except OSError:
        copy2(source, destination)


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _swap(draft: Path, path: Path) -> None:
    if not (draft.is_dir() and path.is_dir()):
        draft.replace(path)
    elif not _exchanged(draft, path):
        try:
            path.rename(_aside(path))
            draft.rename(path)
        finally:
            _put_back(path)


def _exchanged(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, where the system can. A rename cannot replace a folder."""
    import ctypes

    libc, first, second = None if sys.platform == "win32" else ctypes.CDLL(None), bytes(one), bytes(other)
    if hasattr(libc, "renameat2"):  # Linux: AT_FDCWD and RENAME_EXCHANGE
        return bool(libc and libc.renameat2(-100, first, -100, second, 2) == 0)
    return bool(libc and hasattr(libc, "renamex_np") and libc.renamex_np(first, second, 2) == 0)  # macOS


def _aside(path: Path) -> Path:
    return path.with_name(f".dbprep-old-{path.name[:200]}")


def _put_back(path: Path) -> None:
    """The old folder if a swap stopped halfway. Otherwise that is no longer needed."""
    from shutil import rmtree

    if _aside(path).is_dir():
        rmtree(_aside(path)) if path.exists() else _aside(path).rename(path)


def _sweep(path: Path) -> None:
    """Clears up after writers that were killed, which shows in that nobody holds their drafts."""
    from shutil import rmtree

    _put_back(path)
    for folder in path.parent.glob(f"{_DRAFT}*"):
        with suppress(OSError), _held(folder) as is_held:
            if is_held:
                rmtree(folder)


@contextmanager
def _held(folder: Path, *, waits: bool = False) -> Iterator[bool]:
    """A lock that ends with the process. Gives whether it was had: not every file system has them."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
        except OSError:
            is_held = False
        else:
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)
