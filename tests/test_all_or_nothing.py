"""After an error, Ctrl-C, a full disk or kill -9, the old content or the new is there, whole."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

import dbprep as dp
from dbprep import files

resource = pytest.importorskip("resource")

PLACES = {"out": [], "out.parquet": [], "out.csv": [], "lake/": ["--partition-by", "part"]}
every_write = pytest.mark.parametrize(
    ("place", "mode"),
    [(place, mode) for place in PLACES for mode in ("replace", "merge")] + [("out", "append")],
)


def batch(rows, x="range"):
    return f"SELECT range AS id, range % 3 AS part, {x} AS x, md5(range::TEXT) AS note FROM range({rows})"


def content(place):
    with duckdb.connect("w.duckdb") as con:
        return con.sql(f"FROM '{place.replace('/', '/*/*.parquet')}' ORDER BY id").fetchall()


def listing():
    return sorted(path.name for path in Path().iterdir() if not path.name.startswith("w.duckdb"))


@pytest.fixture
def start(tmp_path, monkeypatch, request):
    """Writes ten rows, and then starts a process that writes others."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spill").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spill"))

    def start(place, mode, source, **options):
        with duckdb.connect("w.duckdb") as con:
            fitted = dp.Pipeline(dp.MinMax(), key="id", carry=["part", "note"]).fit(batch(10), con=con)
            fitted.write(batch(10), place, con=con, partition_by=PLACES[place][1:] or None)
        fitted.save("fit.json")
        before = content(place), listing()
        line = ["apply", "fit.json", "--db", "w.duckdb", "--source", source, "--to", place, "--mode", mode]
        command = [sys.executable, "-m", "dbprep", *line, *PLACES[place], "--memory-limit", "200MB"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        request.addfinalizer(process.kill)
        return process, *before

    return start


def wait_until_writing(process):
    """Until megabytes of the endless batch are on the disk: in a draft, the database or its spill."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and process.poll() is None:
        try:
            if sum(path.stat().st_size for path in Path().rglob("*")) > 4e6:
                return
        except FileNotFoundError:
            continue
        time.sleep(0.02)
    process.kill()
    pytest.fail(f"it never wrote: {process.communicate(timeout=60)}")


def full_at(size):
    """No file can grow beyond it, which a writer meets as it does a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@every_write
def test_a_late_error(place, mode, start):
    process, old, names = start(place, mode, batch(400_000, "if(range < 399000, range, error('boom'))"))
    assert "boom" in process.communicate(timeout=60)[1]
    assert (process.returncode, content(place), listing()) == (1, old, names)


@every_write
def test_ctrl_c(place, mode, start):
    process, old, names = start(
        place, mode, batch(10**9), preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    )
    wait_until_writing(process)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith("Interrupted.\n")
    assert (process.returncode, content(place), listing()) == (130, old, names)


@every_write
def test_a_full_disk(place, mode, start):
    process, old, names = start(place, mode, batch(600_000), preexec_fn=full_at(1_500_000))
    message = process.communicate(timeout=60)[1]
    assert message.startswith("Error: cannot write") and message.endswith("Make room, and try again.\n")
    assert (process.returncode, content(place), listing()) == (1, old, names)


@every_write
def test_kill_9_and_the_next_write_clears_up(place, mode, start):
    process, old, names = start(place, mode, batch(10**9))
    wait_until_writing(process)
    process.kill()
    process.communicate(timeout=60)
    assert content(place) == old
    dp.load("fit.json").save("fit.json")
    assert listing() == names


SAVE = "import os, dbprep as dp; fit = dp.load('new.json'); {}; fit.save('fit.json')"


@pytest.mark.parametrize(
    ("mishap", "options"),
    [
        ("pass", {"preexec_fn": full_at(100)}),
        ("dp.files._swap = lambda *_: os.kill(os.getpid(), 9)", {}),
        ("dp.files._swap = lambda *_: __import__('signal').default_int_handler(2, None)", {}),
    ],
    ids=["full disk", "kill -9", "Ctrl-C"],
)
def test_the_fitted_file(mishap, options, con, tmp_path):
    for name, rows in {"fit.json": 10, "new.json": 20}.items():
        dp.Pipeline(dp.MinMax()).fit(batch(rows), con=con).save(tmp_path / name)
    old = (tmp_path / "fit.json").read_bytes()
    ended = subprocess.run(
        [sys.executable, "-B", "-c", SAVE.format(mishap)], cwd=tmp_path, capture_output=True, **options
    )
    assert ended.returncode == -9 or ended.stderr.splitlines()[-1].startswith(
        (b"Keyboard", b"dbprep.errors.Dest")
    )
    assert (tmp_path / "fit.json").read_bytes() == old


def test_folders_where_they_cannot_be_swapped_in_one_step(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(files, "_exchanged", lambda *_: False)
    fitted = dp.Pipeline(key="id").fit(batch(10), con=con)
    fitted.write(batch(10), "lake/", con=con, partition_by="part")
    Path("lake").rename(".dbprep-old-lake")  # as a kill between the two renames leaves it
    fitted.write(batch(5), "lake/", con=con, partition_by="part", mode="append")
    assert (len(content("lake/")), listing()) == (15, ["lake"])


def test_a_locked_database(start):
    process, *_ = start("out", "replace", batch(1))
    process.communicate(timeout=60)
    with duckdb.connect("w.duckdb"):
        ended = subprocess.run(process.args, capture_output=True, text=True)
    assert ended.returncode == 4
    assert "another process (PID" in ended.stderr and len(ended.stderr.splitlines()) == 1
