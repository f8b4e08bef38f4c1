"""The progress line of a run."""

from bencox.cli import terminal


def test_progress_names_the_stage_that_is_running(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    progress = terminal.StageProgress()

    def shown_after(*lines):
        for line in lines:
            progress.read(f"{line}\n")
        return capsys.readouterr().err.rpartition("\033[K")[2].partition(",")[0]

    planned = ["Job stats:", "compile_model  1", "chain  2", "total  3"]
    assert shown_after(*planned) == ""
    assert shown_after("localrule chain:", "localrule chain:") == "Sampling: 0 of 2 steps"
    assert shown_after("Finished jobid: 1 (Rule: chain)") == "Sampling: 1 of 2 steps"
    both = "Sampling: 1 of 2 steps; Setting up: 0 of 1 steps"
    assert shown_after("localrule compile_model:") == both
    assert shown_after("Finished jobid: 2 (Rule: chain)") == "Setting up: 0 of 1 steps"
