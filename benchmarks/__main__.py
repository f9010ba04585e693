"""Checks that the contenders agree, then times each in a process of its own. Prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
import sys

import numpy as np

from benchmarks.jobs import JOBS


def work(job, who, runs, memory_limit=None):
    task = {
        "name": f"{job.name}_{who}",
        "database": str(job.table.path()),
        "runs": runs,
        "memory_limit": memory_limit,
    }
    command = [sys.executable, "-m", "benchmarks.worker", json.dumps(task)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compare(job, peers):
    checked = [peer for peer in peers if peer not in job.unchecked]
    expected = work(job, "dbprep", 0)["digest"] if checked else None
    for peer in checked:
        found = work(job, peer, 0)["digest"]
        np.testing.assert_allclose(
            found, expected, rtol=job.tolerance, atol=job.tolerance / 100, err_msg=f"{peer} disagrees"
        )
    # Contenders take turns, so that a busy minute on the machine does not fall on one of them.
    entries = [(who, None) for who in ["dbprep", *peers] if job.peers]
    entries += [("dbprep", job.memory_limit)] if job.memory_limit else []
    rounds = {entry: [] for entry in entries}
    for _ in range(job.rounds):
        for (who, limit), found in rounds.items():
            if not found or found[0]["seconds"] < 10:  # slower ones are measured once
                found.append(work(job, who, job.runs, limit))
    results = {
        entry: {figure: statistics.median(each[figure] for each in found) for figure in found[0]}
        for entry, found in rounds.items()
    }
    ours, limited = results.get(("dbprep", None)), job.memory_limit and results["dbprep", job.memory_limit]
    if ours:
        report(job, "dbprep", ours)
    if limited:
        report(job, f"dbprep, memory_limit {job.memory_limit}", limited)
    for peer in peers:
        theirs = results[peer, None]
        ratios = [ratio(theirs["seconds"] / ours["seconds"], job.peers[peer])]
        if peer in job.memory_targets:
            ratios.append(ratio(theirs["peak"] / limited["peak"], job.memory_targets[peer]))
        report(job, peer, theirs, *ratios)


def ratio(measured, target):
    verdict = "" if target is None else f" ({'meets' if measured >= target else 'MISSES'} {target:.3g}×)"
    return f"{measured:.2f}×{verdict}"


def report(job, who, result, time_ratio="", memory_ratio=""):
    cells = [
        job.name,
        job.table,
        who,
        f"{result['seconds']:.3g}",
        time_ratio,
        f"{result['peak'] / 1e6:,.0f}",
        memory_ratio,
    ]
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(dict.fromkeys(job.name for job in JOBS))}")
parser.add_argument("--suite", default="main", choices=list(dict.fromkeys(job.suite for job in JOBS)))
parser.add_argument("--skip", action="append", default=[], metavar="PEER", help="leave a peer out")
options = parser.parse_args()
print("| Job | Table | Contender | Seconds | ÷ dbprep | Peak MB | ÷ dbprep, limited |\n" + "|---" * 7 + "|")
for job in JOBS:
    if job.suite == options.suite and (job.name in options.jobs or not options.jobs):
        compare(job, [peer for peer in job.peers if peer not in options.skip])
