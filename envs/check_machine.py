"""Before ./run installs anything: say what this machine lacks, if anything."""

import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig

# The oldest for which every pinned package has a wheel.
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (12, 0)


def _numbers(version: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", version)), 0)


def without_wheels() -> dict[str, str]:
    """The pinned packages that pip must compile here, and the language of each."""
    intel = platform.machine() == "x86_64"
    packages = {}
    if not intel or sys.version_info >= (3, 13):
        packages["ecos"] = "c"
    if sys.version_info >= (3, 14):
        packages["immutables"] = "c"
    if not intel and platform.system() == "Linux":
        packages["scikit-survival"] = "c++"
    return packages


def _succeeds(command: list[str], text: str = "") -> bool:
    try:
        return not subprocess.run(command, input=text, text=True, capture_output=True).returncode
    except OSError:
        return False


def compiles(language: str) -> bool:
    """With the compiler that pip would take, and Python's headers."""
    variable, usual = ("CC", "cc") if language == "c" else ("CXX", "c++")
    compiler = os.environ.get(variable) or sysconfig.get_config_var(variable) or usual
    options = ["-fsyntax-only", "-x", language, "-I", sysconfig.get_path("include"), "-"]
    return _succeeds([*shlex.split(compiler), *options], "#include <Python.h>\n")


def obstacle() -> str | None:
    system = platform.system()
    if system == "Darwin":
        # A Python built for macOS 10 is told that any later one is 10.16.
        if (version := platform.mac_ver()[0]) != "10.16" and _numbers(version) < OLDEST_MACOS:
            return f"bencox needs macOS {OLDEST_MACOS[0]} or later, and this is {version}."
        if not _succeeds(["xcode-select", "--print-path"]):
            return "bencox needs Apple's command line tools. Run `xcode-select --install`."
    elif system != "Linux":
        return f"./run needs Linux or macOS, and this is {system}. On Windows, use WSL."
    elif (library := platform.libc_ver())[0] != "glibc" or _numbers(library[1]) < OLDEST_GLIBC:
        return (
            f"bencox needs glibc {'.'.join(map(str, OLDEST_GLIBC))} or later, and this Linux has"
            f" {' '.join(library).strip() or 'another C library'}. Use a container of a newer one."
        )
    if unbuilt := [name for name, language in without_wheels().items() if not compiles(language)]:
        python = "{}.{}".format(*sys.version_info)
        fix = (
            "Run `xcode-select --install`"
            if system == "Darwin"
            else f"On Debian and Ubuntu, install build-essential and python{python}-dev"
        )
        if platform.machine() == "x86_64":
            fix += "; or set PYTHON to a Python 3.11 or 3.12"
        return (
            f"with Python {python} on {platform.machine()}, pip must compile"
            f" {' and '.join(unbuilt)}. That takes a compiler and Python's headers. {fix}."
        )
    return None


if __name__ == "__main__":
    sys.exit(f"Error: {found}" if (found := obstacle()) else 0)
