"""What the workflow tells `bencox run` as it exits."""

from typing import TypedDict

SUMMARY_VARIABLE = "BENCOX_RUN_SUMMARY"  # names the file to write it to


class RunSummary(TypedDict):
    reports: list[str]  # those that are now up to date
    logs: list[str]  # of the jobs that ran, or were up to date
    failed_logs: list[str]  # of the jobs that started, and did not finish
