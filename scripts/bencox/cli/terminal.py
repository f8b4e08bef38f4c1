"""What a run shows in place of Snakemake's output: progress by stage, and then what matters."""

import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

STAGES = {
    "Setting up": ("download", "compile_model"),
    "Preparing the data": ("cohort", "describe", "design"),
    "Sampling": ("chain", "merge"),
    "Fitting": ("fit", "publish", "publish_refit"),
    "Cross-validating": ("folds",),
    "Evaluating": ("predict", "bootstrap"),
    "Simulating": ("simulate",),
}
LAST_STAGE = "Tables, figures and report"
FIRST_HEARTBEAT_SECONDS = 30.0
MOST_WARNINGS, MOST_ERRORS, LINES_OF_SNAKEMAKE = 20, 3, 15


def _stage_of(rule: str) -> str:
    return next((stage for stage, rules in STAGES.items() if rule in rules), LAST_STAGE)


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"


class StageProgress:
    """Reads Snakemake's output line by line. A finished stage gets a line. Between those, a
    terminal has one line that is redrawn, and a file gets a line at ever longer intervals."""

    def __init__(self) -> None:
        self.planned: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.announced: set[str] = set()
        self.started, self.heartbeat = time.monotonic(), FIRST_HEARTBEAT_SECONDS
        self.in_job_table = False
        self.begun: Counter[str] = Counter()

    def _say(self, line: str) -> None:
        self.clear()
        print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _status(self, detail: str = "") -> None:
        if not (running := self.begun - self.done):
            return
        elapsed = time.monotonic() - self.started
        stages = (f"{own}: {self.done[own]} of {self.planned[own]} steps" for own in running)
        line = f"{'; '.join(stages)}, {_duration(elapsed)}"
        line += f"; {detail}" if detail else ""
        if sys.stderr.isatty():
            self.clear()
            print(
                line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True
            )
        elif elapsed >= self.heartbeat:
            self.heartbeat = 2 * elapsed
            self._say(line)

    def read(self, line: str) -> None:
        if line.startswith("Job stats:"):
            self.in_job_table = not self.planned
        elif self.in_job_table and (row := re.fullmatch(r"(\S+) +(\d+)\s*", line)):
            self.in_job_table = row[1] != "total"
            if self.in_job_table:
                self.planned[_stage_of(row[1])] += int(row[2])
            self._status()
        elif started := re.match(r"(?:local)?(?:rule|checkpoint) ([\w-]+):", line):
            self.begun[_stage_of(started[1])] += 1
            self._status()
        elif finished := re.match(r"Finished jobid: \d+ \(Rule: ([\w-]+)\)", line):
            self.done[stage := _stage_of(finished[1])] += 1
            if self.done[stage] == self.planned[stage] and stage not in self.announced:
                self.announced.add(stage)
                self._say(f"{stage}: done at {_duration(time.monotonic() - self.started)}")
            self._status()
        elif line.startswith(("Progress: installing", "Progress: compiling")):
            self._say(f"Setting up: {line.removeprefix('Progress: ').strip()}")
        elif line.startswith("Advice: ") and (subject := line.split(":")[1]) not in self.announced:
            self.announced.add(subject)  # each fold would say it again
            self._say(line.strip())
        elif line.startswith("Progress: "):
            self._status(line.removeprefix("Progress: ").strip())


def _read(log: str) -> str:
    return Path(log).read_text(encoding="utf-8", errors="replace") if Path(log).is_file() else ""


def marked_lines(mark: str, logs: Iterable[str], output: Iterable[str] = ()) -> list[str]:
    """The distinct lines that start with `mark`, in the jobs' logs or in Snakemake's output.

    Logs hold them for jobs that ran on a cluster too, and for those that were up to date.
    """
    lines = [*(line for log in logs for line in _read(log).splitlines()), *output]
    return list(dict.fromkeys(line.strip() for line in lines if line.startswith(mark)))


def show_warnings(lines: list[str]) -> None:
    """Each once, with all the analyses and cohorts that it is about."""
    about: dict[str, list[str]] = {}
    for line in lines:
        if found := re.fullmatch(r"Warning: \[(.*?)\] (.*)", line):
            about.setdefault(found[2], []).append(found[1])
    warnings = [f"Warning: [{', '.join(names)}] {text}" for text, names in about.items()]
    for line in warnings[:MOST_WARNINGS]:
        print(line, file=sys.stderr)
    if len(warnings) > MOST_WARNINGS:
        rest = len(warnings) - MOST_WARNINGS
        print(f"And {rest} more warnings, which the report and logs/ have.", file=sys.stderr)


def _error_in(log: str) -> str | None:
    text = _read(log)
    if found := re.search(r"^Error: .*", text, re.MULTILINE | re.DOTALL):
        return found[0].strip()
    if "Traceback (most recent call last)" in text:
        return f"Error: a step failed unexpectedly: {text.splitlines()[-1]}. {log} has the details."
    return None


def show_failure(logs: Iterable[str], output: list[str]) -> None:
    """`logs` are those of the jobs that started in this run and did not finish."""
    errors = list(dict.fromkeys(filter(None, map(_error_in, logs))))
    if any("Directory cannot be locked" in line for line in output):
        errors = [
            "Error: this folder is locked, by a run that is still going or that was killed. If none"
            " is going, add --unlock to the same command once, as in `bencox run --unlock`, and"
            " then run it again. Finished steps are kept."
        ]
    if errors := errors or marked_lines("Error: ", [], output):
        print(*errors[:MOST_ERRORS], sep="\n", file=sys.stderr)
        return
    print("".join(output[-LINES_OF_SNAKEMAKE:]).rstrip(), file=sys.stderr)
    print(
        "Error: the run stopped, for the reason that Snakemake gives above. Finished steps are"
        " kept. Add --verbose for all of its output.",
        file=sys.stderr,
    )
