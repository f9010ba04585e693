"""Runs one contender in this process, and prints what it found as JSON."""

import json
import resource
import statistics
import sys
import tempfile
import time
import zlib
from pathlib import Path

import duckdb
import numpy as np

from benchmarks import contenders
from benchmarks.contenders.shared import Later, Series


def digest(result):
    """Numbers that differ if any value, or the order of the rows, does."""
    if isinstance(result, Series):
        result = result.in_order()
    if isinstance(result, list) and not (result and hasattr(result[0], "columns")):
        return result
    totals, start = 0, 0
    for batch in result.batches() if isinstance(result, Later) else result:
        weights = np.sin(np.arange(start, start := start + batch.num_rows)) + 1
        totals += np.array([weights @ as_numbers(column) for column in batch.columns])
    return (totals / start).tolist()


def as_numbers(column):
    values = column.to_numpy(zero_copy_only=False)
    if values.dtype == object:
        return np.array([zlib.crc32(repr(text).encode()) for text in values])
    return np.nan_to_num(values.astype(float), nan=-1)


def peak_bytes():
    """Of this process or of any that it started."""
    status = Path("/proc/self/status")
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if status.exists():  # Linux counts kilobytes, and its ru_maxrss would include the parent's peak
        return 1024 * max(int(status.read_text().split("VmHWM:")[1].split()[0]), children)
    return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, children)


def main(name, database, runs, memory_limit):
    contender = contenders.find(name)
    with tempfile.TemporaryDirectory(dir=Path(database).parent) as folder:
        con = duckdb.connect(
            config={"temp_directory": folder} | ({"memory_limit": memory_limit} if memory_limit else {})
        )
        con.sql(f"ATTACH '{database}' AS input (READ_ONLY); USE input")
        if name == "table_copy":
            con.sql(f"ATTACH '{folder}/finished.duckdb'")
            contenders.core.finish(con)
        seconds = []
        for run in range(1 + runs):  # the first warms the caches and does the imports
            if name.startswith("table_"):
                con.sql(f"DETACH DATABASE IF EXISTS out; ATTACH '{folder}/out{run}.duckdb' AS out")
                Path(folder, f"out{run - 1}.duckdb").unlink(missing_ok=True)
            start = time.perf_counter()
            result = contender(con)
            if not runs:
                return {"digest": digest(result)}
            for _ in result.result if isinstance(result, Series) else result:
                pass
            seconds.append(time.perf_counter() - start)
            result = _ = None
            if seconds[0] > 15:  # so long that warming up makes no difference
                return {"seconds": seconds[0], "peak": peak_bytes()}
            if sum(seconds[1:]) > 10:
                break
    return {"seconds": statistics.median(seconds[1:]), "peak": peak_bytes()}


if __name__ == "__main__":
    print(json.dumps(main(**json.loads(sys.argv[1]))))
