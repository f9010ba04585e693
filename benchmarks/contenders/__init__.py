"""Each job as dbprep and as each peer does it. All start from the table `t`, and import only what they use.

A contender is called `<job>_<who>`. It returns Arrow batches, whose reading is timed too, or `Later`, or a
list of numbers.
"""

from benchmarks.contenders import (
    binning,
    columns,
    core,
    encoding,
    learners,
    matrices,
    metrics,
    production,
    rows,
    scaling,
    selection,
    series,
    text,
)


def find(name):
    return next(
        vars(each)[name]
        for each in (
            core,
            binning,
            columns,
            encoding,
            learners,
            matrices,
            metrics,
            production,
            rows,
            scaling,
            selection,
            series,
            text,
        )
        if name in vars(each)
    )
