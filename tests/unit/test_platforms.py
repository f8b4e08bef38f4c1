"""Other platforms, as far as this one can stand in for them. ./run check-platforms builds."""

import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from bencox.cli import main
from bencox.errors import BencoxError, ConfigError
from bencox.machine import ignores_letter_case, usable_cores
from bencox.sampling.toolchain import build_environment, cmdstan_folder, toolchain_packages
from bencox.settings.plan import Plan
from export_models import new_patients, path_of
from helpers import ROOT

obstacle = runpy.run_path(str(ROOT / "envs/check_machine.py"))["obstacle"]
COMPILERS = {
    ("Linux", "x86_64"): "gxx_linux-64",
    ("Linux", "aarch64"): "gxx_linux-aarch64",
    ("Darwin", "x86_64"): "clangxx_osx-64",
    ("Darwin", "arm64"): "clangxx_osx-arm64",
}
# What Python lacks or does otherwise on Windows. Libraries see the real platform as they load.
AS_ON_WINDOWS = """
import os, platform, sys, warnings
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
vars(os).pop("sched_getaffinity", None)
os.linesep = "\\r\\n"
sys.stdout.reconfigure(encoding="cp1252", newline="\\r\\n")
warnings.filterwarnings("error", category=EncodingWarning, module="bencox")
from bencox import BenCox
from bencox.cli import main
platform.system = lambda: "Windows"
sys.exit(max(main(command.split("|")) for command in sys.argv[1:]))
"""


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    """To be a machine of this kind, with only these programs, and an empty cache."""

    def machine(system, processor, *programs):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "machine", lambda: processor)
        (folder := tmp_path / "bin").mkdir(exist_ok=True)
        for name, status in {"xcode-select": 2, **dict.fromkeys(programs, 0)}.items():
            (folder / name).write_text(f"#!/bin/sh\nexit {status}\n")
            (folder / name).chmod(0o755)
        for name, value in {"PATH": folder, "CC": "cc", "CXX": "c++"}.items():
            monkeypatch.setenv(name, str(value))

    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("BENCOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.28"))
    monkeypatch.setattr(platform, "mac_ver", lambda: ("12.0", (), ""))
    return machine


def test_each_platform_gets_its_compiler_in_a_folder_of_its_own(pretend):
    folders = set()
    for kind, compiler in COMPILERS.items():
        pretend(*kind)
        assert compiler in [own.partition("=")[0] for own in toolchain_packages()]
        folders.add(cmdstan_folder())
    assert len(folders) == len(COMPILERS)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (("Linux", "ppc64le"), "this is Linux on ppc64le.*set CMDSTAN"),
        (("Darwin", "arm64"), "xcode-select --install"),
        (("Windows", "AMD64"), "only under WSL"),
    ],
)
def test_what_cannot_compile_is_named_before_anything_is_installed(
    pretend, tmp_path, kind, message
):
    pretend(*kind)
    with pytest.raises(BencoxError, match=message):
        build_environment()
    assert not (tmp_path / "cache").exists()


def test_the_workflow_sends_windows_to_wsl(pretend, capsys):
    pretend("Windows", "AMD64")
    assert main(["run", "demo", "--dry-run"]) == 1 and "WSL" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "python", "message"),
    [
        (("Linux", "x86_64"), 12, None),
        (("Linux", "x86_64"), 13, "compile ecos. .*python3.13-dev; or set PYTHON"),
        (("Linux", "x86_64"), 14, "compile ecos and immutables"),
        (("Linux", "x86_64", "cc"), 14, None),
        (("Linux", "aarch64", "cc"), 11, "compile scikit-survival. .*python3.11-dev.$"),
        (("Linux", "aarch64", "cc", "c++"), 11, None),
        (("Darwin", "arm64"), 12, "Apple's command line tools"),
        (("Darwin", "arm64", "xcode-select", "cc"), 12, None),
        (("Windows", "AMD64"), 12, "WSL"),
    ],
)
def test_set_up_says_what_to_install(pretend, monkeypatch, kind, python, message):
    pretend(*kind)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "version_info", (3, python, 1))
        found = obstacle()
    assert re.search(message, found) if message else found is None


def test_set_up_names_a_system_that_is_too_old(pretend, monkeypatch):
    pretend("Linux", "x86_64")
    for library, named in {("glibc", "2.17"): "glibc 2.17", ("", ""): "another C library"}.items():
        monkeypatch.setattr(platform, "libc_ver", lambda own=library: own)
        assert f"glibc 2.28 or later, and this Linux has {named}" in obstacle()
    pretend("Darwin", "arm64")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("11.7.1", (), ""))
    assert "macOS 12 or later" in obstacle()


def test_run_stops_at_an_obstacle_before_set_up(tmp_path):
    (clone := tmp_path / "a clone").mkdir()
    for name in ("run", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    shutil.copytree(ROOT / "envs", clone / "envs")
    (tmp_path / "linked").symlink_to("a clone/run")
    (tmp_path / "sitecustomize.py").write_text("import platform; platform.machine = lambda: 'arm'")
    own = {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path), "CC": "false"}
    done = subprocess.run(
        [tmp_path / "linked"], env=os.environ | own, capture_output=True, text=True
    )
    assert done.returncode == 1 and "on arm, pip must compile ecos" in done.stderr
    assert (clone / ".venv.lock").exists() and not (clone / ".venv").exists()


def test_run_uses_nothing_that_bash_gained_after_version_3():
    later = (
        r"mapfile|readarray|coproc|(declare|local) -[a-z]*[Agn]|\$\{\w+(\[.*\])?[,^@]|&>>|\|&|;;?&"
    )
    assert not re.search(later, (ROOT / "run").read_text())


def test_the_pins_lie_within_the_bounds():
    pins = dict(re.findall(r"(\S+)==(\S+)", (ROOT / "envs/requirements.txt").read_text()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for own in map(Requirement, project["dependencies"]):
        assert pins[own.name] in own.specifier


def test_cores_are_counted_without_an_affinity(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    assert usable_cores() == 10


def test_names_that_a_disk_cannot_tell_apart_are_refused(tmp_path, monkeypatch):
    (folder := tmp_path / "Study" / "2").mkdir(parents=True)
    monkeypatch.chdir(folder)
    config = {"models": {"Ridge": {"method": "ridge"}}}
    if not (twin := tmp_path / "sTUDY").exists():
        assert not ignores_letter_case(folder) and Plan(config)
        twin.symlink_to("Study")
    with pytest.raises(ConfigError, match="models.Ridge.* models.ridge, since it ignores letter"):
        Plan(config)


def test_predict_and_export_need_nothing_of_posix(tmp_path, monkeypatch):
    patients = new_patients("splines", 12).assign(patient_id=[f"Łódź-{k}" for k in range(12)])
    patients.to_csv(tmp_path / "new.csv", index=False)
    model = path_of("splines")
    predict = f"predict|{model}|{tmp_path / 'new.csv'}"
    commands = [
        f"{predict}|--output|risks.tsv|--explain|why.tsv|--plot|curves.png",
        *(f"export|{model}|--to|{to}|--output|m.{to}" for to in ("csv", "r", "html", "bencox")),
    ]
    for name in ("usual", "windows"):
        (tmp_path / name).mkdir()
    printed = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", AS_ON_WINDOWS, *commands, predict],
        cwd=tmp_path / "windows",
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    monkeypatch.chdir(tmp_path / "usual")
    assert not any(main(command.split("|")) for command in commands)
    for name in ("risks.tsv", "why.tsv", "m.csv", "m.r", "m.html"):
        assert (tmp_path / "windows" / name).read_bytes() == (
            tmp_path / "usual" / name
        ).read_bytes()
    assert printed == (tmp_path / "usual/risks.tsv").read_bytes()
