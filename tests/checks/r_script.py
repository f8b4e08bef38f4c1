"""The exported R script, run by R, against `bencox predict`. Part of ./run check-exports."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import bencox
import r_cases
from bencox.cli.commands import main
from bencox.export.r_script import r_script
from bencox.model.file import save_model
from export_models import GENES, NAMES, new_patients, stored, with_few_gaps
from r_cases import CASES, Case, compare, from_python, largest_gap, read_risks, write_patients
from study_helpers import fit_studies, study_table, study_tables, write_studies

LOCALES = ("C", "C.UTF-8")


def rscript(*arguments, locale="C"):
    """The lines of its table, or of its error."""
    done = subprocess.run(
        ["Rscript", "--vanilla", *map(str, arguments)],
        env=os.environ | {"LC_ALL": locale},
        capture_output=True,
        encoding="utf-8",
    )
    if not done.returncode:
        return done.stdout.removesuffix("\n").split("\n")
    assert done.returncode == 1 and not done.stdout and "Error: " in done.stderr, done.stderr
    return done.stderr[done.stderr.index("Error: ") :].splitlines()


def flags_of(case):
    words = ["--years", *case.years]
    for name, value in case.options.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return words


def run_case(folder, case):
    path = write_patients(case, folder / "patients.csv")
    script, expected = folder / f"{case.model}.R", from_python(case, path)
    first = rscript(script, path, *flags_of(case))
    if not "".join(first).isascii():
        second = rscript(script, path, *flags_of(case), locale=LOCALES[1])
        assert first == second, "the locale changes the answer"
    return [line.replace(f"{folder}/", "") for line in first], compare(case, first, expected)


def check_saved_files(folder):
    """However a spreadsheet saved the table, the risks are the same, or it is refused."""
    table, path = new_patients("strata", 8).drop(columns=GENES[5]), folder / "saved.csv"
    ways = [
        {},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "lineterminator": "\r"},
        {"quoting": 1, "na_rep": "NA", "index": True},
    ]
    answers = []
    for way in ways:
        table.to_csv(path, **{"index": False} | way)
        answers.append(rscript(folder / "strata.R", path, "--allow-missing-genes"))
    assert len(answers[0]) == 17 and all(own == answers[0] for own in answers), answers
    for encoding in ("cp1252", "utf-16", "utf-16-le", "utf-16-be"):
        table.to_csv(path, index=False, encoding=encoding)
        for locale in LOCALES:
            assert "not text in UTF-8" in rscript(folder / "strata.R", path, locale=locale)[0]
    path.write_bytes(b"")
    assert "has no patients" in rscript(folder / "strata.R", path)[0]


def check_few_gaps(folder):
    run_case(folder, Case("format_1", lambda _: with_few_gaps(), r_cases.ALLOW))


def check_studies(folder):
    """For a new study, for another platform, and for a training study."""
    model = fit_studies(write_studies(folder), {"like": "ben_auto"}).model
    save_model(model, file := folder / "studies.bencox")
    tables = {"new": study_table("new", 40, 7, 3, 50), "lab": study_table("lab", 35, 8, 3, 50)}
    for name, table in (tables | {"north": study_tables()["north"]}).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for name, options in [
        ("new", {}),
        ("new", {"reference": folder / "lab.csv"}),
        ("north", {"study": "north"}),
    ]:
        flags = [f"--{key}={value}" for key, value in options.items()]
        script, path = folder / "studies.R", folder / f"{name}.csv"
        assert main(["export", str(file), "--to", "r", "--output", str(script), *flags]) == 0
        found = read_risks("\n".join(rscript(script, path, "--years", 2)))
        largest_gap(found, bencox.predict(model, path, 2, **options))


def check_command_line(folder):
    path, script = write_patients(Case("clinical"), folder / "patients.csv"), folder / "clinical.R"
    rscript(script, "--years", 5, path, f"--output={folder / 'risks.csv'}")
    found = read_risks((folder / "risks.csv").read_text(encoding="utf-8"), ",")
    largest_gap(found, from_python(Case("clinical"), path))
    assert "other files" in rscript(script, path, "--output", path)[0]
    assert "not understood" in rscript(script, path, "--yeras", 5)[0]
    lines = path.read_text(encoding="utf-8").splitlines()
    for extra, words in ((lines[1], "repeated"), ("S9,60", "row 10 has 2 cells")):
        path.write_text("\n".join([*lines, extra]), encoding="utf-8")
        assert words in rscript(script, path)[0]


def check_sourced(folder):
    """Two models in one session, on a data frame whose names and types read.csv has changed."""
    case = Case("clinical", years=(5, 10))
    path = write_patients(case, folder / "patients.csv")
    (session := folder / "session.R").write_text(
        f"""options(OutDec = ",")
        source("{folder}/clinical.R"); first <- bencox_predict; source("{folder}/score.R")
        patients <- read.csv("{path}", stringsAsFactors = TRUE)
        risks <- suppressWarnings(first(patients))
        write.table(risks, sep = "\\t", na = "", row.names = FALSE)"""
    )
    answer = rscript(session, locale="C.UTF-8")
    compare(case, answer, from_python(case, path))


def check_counts(folder):
    """For log_cpm, R is given each sample's total, where `bencox predict` adds up the columns."""
    model = stored("logged")
    model = replace(model, training=model.training | {"transform": "log_cpm"})
    (script := folder / "counts.R").write_text(r_script(model))
    counts = (30 * new_patients("logged", 8).set_index("patient_id")[GENES]).round()
    counts["REST"] = np.linspace(2e7, 4e7, len(counts)).round()
    counts.to_csv(path := folder / "counts.csv")
    expected = bencox.predict(model, path)
    assert "library_size" in rscript(script, path)[0]
    counts.assign(library_size=counts.sum(axis=1)).to_csv(path)
    largest_gap(read_risks("\n".join(rscript(script, path))), expected)


def check_names(folder):
    """A name that would end a comment, a string or a line stays a name."""
    name = 'a"\\\n\rquit(status = 3)\u2028\t`é😀 %s'
    model = replace(stored("clinical"), name=name, converged=False)
    (script := folder / "names.R").write_text(r_script(model))
    for locale in LOCALES:
        code = f'source("{script}"); cat(utf8ToInt(bencox_model$name))'
        assert rscript("-e", code, locale=locale) == [" ".join(str(ord(own)) for own in name)]
    path = write_patients(Case("clinical"), folder / "patients.csv")
    done = subprocess.run(["Rscript", script, path], capture_output=True, check=True)
    assert b"did not converge" in done.stderr


def check(folder, store=False):
    """Whether all is well. With `store`, R's answers are then kept for the unit tests."""
    scripts = {name: r_script(stored(name)) for name in NAMES}
    for name, script in scripts.items():
        (folder / f"{name}.R").write_text(script, encoding="ascii")
    answers, passed = {}, True
    others = [check_saved_files, check_command_line, check_sourced, check_counts, check_names]
    others += [check_few_gaps, check_studies]
    for name, task in [*CASES.items(), *((own.__name__, own) for own in others)]:
        try:
            if isinstance(task, Case):
                answers[name], gap = run_case(folder, task)
                print(f"R, {name}:", "both refuse" if task.refusal else f"within {gap:.1e}")
            else:
                task(folder)
                print(f"R, {name}: passed")
        except AssertionError as error:
            print(f"R, {name}: FAILED: {str(error)[:1500]}")
            passed = False
    if store and passed:
        # Format 1 is rewritten with noise that depends on the processor.
        del scripts["format_1"], answers["format_1"]
        data = {name: r_cases.data_checksum(script) for name, script in scripts.items()}
        record = {"code": r_cases.code_checksum(), "data": data, "answers": answers}
        r_cases.STORED.write_text(json.dumps(record, indent=0) + "\n", encoding="ascii")
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", action="store_true", help=f"rewrite {r_cases.STORED.name}")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not check(Path(scratch), parser.parse_args().store))
