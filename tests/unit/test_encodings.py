"""Text in any encoding, the binary formats, and the limits on a table's size."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt
import yaml

from bencox.cli import main
from bencox.errors import BencoxError
from bencox.inputs import limits, text_table
from bencox.inputs.formats import open_table
from helpers import read
from portal_files import (
    CLINICAL,
    DAYS,
    DEAD,
    VALUES,
    advice_in,
    assert_is_the_cohort,
    cohort_of,
    refusal,
    tabs,
)

SITES = {
    "cp1252": ["Genève", "Zürich"],
    "gbk": ["北京协和医院", "上海肿瘤医院"],
    "utf-16": ["Genève", "北京"],
    "utf-16-le": ["Genève", "北京"],
    "utf-8-sig": ["Genève", "北京"],
}


def encoded(folder, sites, encoding, **settings):
    cohort = cohort_of(folder, **settings)
    CLINICAL.assign(site=sites).to_csv(cohort["table"], index=False, encoding=encoding)
    return cohort


@pytest.mark.parametrize("encoding", SITES)
def test_excels_text_is_an_ordinary_file(tmp_path, encoding):
    cohort = assert_is_the_cohort(encoded(tmp_path, SITES[encoding] * 30, encoding))
    assert cohort.patients.clinical.text("site")[:2] == SITES[encoding]


def test_the_key_decides_and_check_prints_it(tmp_path, monkeypatch, capsys):
    cohort = encoded(tmp_path, ["男", "女"] * 30, "gbk") | {"encoding": "gbk"}
    assert read(cohort).patients.clinical.text("site")[:2] == ["男", "女"]
    config = {"run": ["a"], "cohorts": {"c": cohort}, "analyses": {"a": {"cohort": "c"}}}
    (tmp_path / "bencox.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 0
    assert "clinical.csv is read as gbk text." in capsys.readouterr().out
    refusal(cohort | {"encoding": "klingon"}, "is no encoding")


def test_an_accent_far_down_a_file_is_never_misread(tmp_path, monkeypatch):
    monkeypatch.setattr(text_table, "BYTES_TO_DETECT", 200)
    sites = ["Bern"] * 59 + ["Genève"]
    assert read(encoded(tmp_path, sites, "utf-8")).patients.clinical.text("site") == sites
    settings = encoded(tmp_path, sites, "cp1252")
    settings |= advice_in(refusal(settings, "not utf-8 text throughout"), "encoding")
    assert read(settings).patients.clinical.text("site") == sites


def test_an_accent_is_one_whether_it_is_composed_or_not(tmp_path):
    def apart(text):
        return unicodedata.normalize("NFD", text)

    ids = [f"Zoé{k}" for k in range(60)]
    table = CLINICAL.assign(patient_id=ids, site=["Genève", apart("Genève")] * 30)
    table = table.rename(columns={"days": "durée"})
    matrix = apart(tabs(VALUES.set_axis(ids, axis=1)))
    cohort = assert_is_the_cohort(cohort_of(tmp_path, matrix, table, {"time": apart("durée")}))
    assert set(cohort.patients.clinical.text("site")) == {"Genève"}


START = pd.Timestamp("2005-01-01")
DATED = CLINICAL.assign(start=START, seen=START + pd.to_timedelta(DAYS, "D"), age=50.5)


def write_xls(table, path):
    book, dates = xlwt.Workbook(), xlwt.easyxf(num_format_str="D-MMM-YY")
    book.add_sheet("Notes").visibility = 1
    sheet = book.add_sheet("Patients")
    sheet.write(0, 0, "A title")
    for row, cells in enumerate([list(table), *table.to_numpy().tolist()], 2):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[dates] * isinstance(cell, pd.Timestamp))
    book.save(path)


WRITERS = {
    "p.xls": write_xls,
    "text.xls": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "p.xlsm": lambda table, path: table.to_excel(path, index=False),
    "p.dta": lambda table, path: table.to_stata(path, write_index=False),
    "p.sav": pyreadstat.write_sav,
    "p.xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("time", ["days", {"start": "start", "end": "seen"}])
def test_workbooks_and_data_sets(tmp_path, name, time):
    WRITERS[name](DATED, str(tmp_path / name))
    settings = cohort_of(tmp_path, outcome={"time": time}, table=str(tmp_path / name))
    assert set(assert_is_the_cohort(settings).patients.clinical.numbers("age")) == {50.5}


def test_a_labelled_value_is_read_as_its_label(tmp_path):
    labels = {"status": {0: "alive", 1: "dead"}, "size": {999: "unknown"}}
    table = CLINICAL.assign(size=np.where(DEAD, 999, 2.5))
    pyreadstat.write_sav(table, file := str(tmp_path / "p.sav"), variable_value_labels=labels)
    outcome = {"event": ["dead"], "censored": ["alive"]}
    cohort = assert_is_the_cohort(cohort_of(tmp_path, outcome=outcome, table=file))
    assert set(cohort.patients.clinical.text("size")) == {"unknown", "2.5"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *(("p.rds", r"binary file \(application/gzip\)"), ("p.xls", "binary file")),
        *(("p.dta", "readable Stata"), ("p.sas7bdat", "readable SAS"), ("p.sav", "readable SPSS")),
        ("p.xlsm", "not an Excel workbook"),
    ],
)
def test_another_binary_file_is_named_as_such(tmp_path, name, message):
    (tmp_path / name).write_bytes(gzip.compress(bytes(range(256))))
    refusal(cohort_of(tmp_path, table=str(tmp_path / name)), message)


def test_a_cut_workbook_is_named(tmp_path):
    write_xls(DATED, file := tmp_path / "p.xls")
    file.write_bytes(file.read_bytes()[:3000])
    refusal(cohort_of(tmp_path, table=str(file)), "not an Excel workbook")


def test_a_pointer_is_fetched_past_datahubs_exclusion(tmp_path):
    (file := tmp_path / "public/luad_x/data.txt").parent.mkdir(parents=True)
    file.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    advice = 'git -c lfs.fetchexclude="" lfs pull -I public/luad_x`'
    refusal(cohort_of(tmp_path, expression=str(file)), advice)


@pytest.mark.parametrize("ending", ["\n", "\r\n\r\n", "\r"])
def test_the_limit_on_rows_is_exact(tmp_path, monkeypatch, ending):
    def rows(count):
        lines = ["A title", "id,days", *(f"P{k},5" for k in range(count)), ",", ","]
        (tmp_path / "p.csv").write_text(ending.join(lines), newline="")
        with open_table(tmp_path / "p.csv") as table:
            return len(list(table.rows))

    monkeypatch.setitem(limits.LIMITS, "rows", 1000)
    assert rows(1000) == 1000
    with pytest.raises(BencoxError, match="1,000 rows"):
        rows(1001)


@pytest.mark.parametrize(
    ("content", "limit"),
    [(b"a," * 5_000_000 + b"\n", "columns"), (b"id,a\n" + b"P,1\n" * 1_000_001, "1,000,000 rows")],
    ids=["columns", "rows"],
)
def test_too_much_is_refused_before_the_first_row(tmp_path, content, limit):
    (tmp_path / "p.csv").write_bytes(content)
    with pytest.raises(BencoxError, match=limit), open_table(tmp_path / "p.csv") as table:
        next(table.rows)
