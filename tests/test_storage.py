import json
import subprocess
import sys

import pytest
from contract_cases import ROLES, sample
from helpers import ROOT

import dbprep as dp

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def saved(tmp_path):
    steps = (
        dp.Impute(by="few"),
        dp.Discretize("ties"),
        dp.Standardize(),
        dp.MinMax(),
        dp.PCA(),
        dp.OneHot("flag"),
    )
    fitted = dp.Pipeline(*steps, **ROLES).fit(sample(100))
    fitted.save(tmp_path / "fitted.json")
    return fitted, tmp_path / "fitted.json"


def test_a_new_process_gives_the_same_sql(saved):
    fitted, path = saved
    code = "import sys, dbprep; print(dbprep.load(sys.argv[1]).sql('t'), end='')"
    assert subprocess.check_output([sys.executable, "-c", code, path], cwd=ROOT, text=True) == fitted.sql("t")


def test_format_1_keeps_opening(con):
    """The file was fitted on x = 0, 2, 4, NULL and c = a, a, b, NULL. It must never be regenerated."""
    result = dp.load(STORED / "format_1.json").transform(
        "SELECT NULL AS x, NULL AS c UNION ALL SELECT 4, 'b'", con=con
    )
    assert result.columns == ["x", "x_scaled", "x_bin", "pc1", "c_a", "c_b"]
    assert result.fetchall() == [(0, 0.5, 0, 0, 1, 0), (pytest.approx(2**0.5), 1, 1, 2, 0, 1)]


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(dbprep_format=2), "Upgrade dbprep"),
        (lambda c: c.pop("dbprep_format"), "not a fitted pipeline"),
        (lambda c: c.pop("input"), "damaged"),
        (lambda c: c["steps"].pop(), "damaged"),
        (lambda c: c["output"].pop(), "output columns"),
        (lambda c: c["steps"][0]["state"]["groups"].pop(), "damaged"),
        (
            lambda c: c["steps"][0]["state"]["columns"]["ties"].update(type="INT); DROP TABLE t; --"),
            "converted",
        ),
        (
            lambda c: c["steps"][1]["state"]["columns"]["ties"].update(cuts=["1); DROP TABLE t; --"]),
            "damaged",
        ),
        (lambda c: c["steps"][1]["state"]["columns"]["ties"].update(cuts=[2, 1]), "damaged"),
        (
            lambda c: c["steps"][1]["state"]["columns"]["ties"].update(cuts=[float("nan")]),
            "JSON is malformed",
        ),
        (lambda c: c["steps"][2]["state"]["columns"].clear(), "damaged"),
        (lambda c: c["steps"][2]["state"]["columns"]["normal"].update(scale=0), "damaged"),
        (lambda c: c["steps"][4]["state"]["loadings"][0].pop(), "damaged"),
        (lambda c: c["recipe"]["steps"].append("unheard_of"), "unheard_of"),
    ],
)
def test_a_damaged_file_is_refused(change, message, saved):
    edit(saved[1], change)
    with pytest.raises(dp.FittedFileError, match=message):
        dp.load(saved[1])


def test_a_type_name_in_the_file_never_reaches_the_sql(saved, con):
    edit(saved[1], lambda c: c["input"]["fields"][0].update(type="INT), error('run'"))
    con.from_arrow(sample(5)).create("t")
    assert "error('run'" not in dp.load(saved[1]).sql("t") + dp.load(saved[1]).sql("t", con=con)


@pytest.mark.parametrize("content", [b"", b"steps: []", b"\xff\xfe\x00", b"[" * 100_000, None], ids=range(5))
def test_other_files_are_refused(content, tmp_path):
    if content is not None:
        (tmp_path / "file.json").write_bytes(content)
    with pytest.raises(dp.FittedFileError, match=r"file\.json"):
        dp.load(tmp_path / "file.json")
