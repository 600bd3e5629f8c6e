"""The package and the installed tree work away from the checkout."""
import os
import shutil
import subprocess

import pytest

import targets
from harness import NOBODY, own_report, pairs, rtscope

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The .deb, and a directory with its files."""
    place = tmp_path_factory.mktemp("package")
    targets.call("cpack", "--config", targets.ROOT / "build/CPackConfig.cmake", "-B", place)
    (deb,) = place.glob("*.deb")
    targets.call("dpkg-deb", "--extract", deb, place / "root")
    return deb, place / "root/usr"


def runs_the_main_job(prefix, place, workload):
    result = rtscope("run", "--format", "ghc-machine", shutil.copy(workload, place), "minor", "4",
                     *own_report(place / "own"), program=prefix / "bin/rtscope", cwd=place, env={})
    assert result.returncode == 0, result.stderr
    ours, theirs = pairs(result.stderr), pairs((place / "own").read_text())
    for key in ("num_GCs", "allocated_bytes"):
        assert ours[key] == theirs[key] > 0
    assert (prefix / "include/rtscope.h").exists()


def test_the_package_runs_the_main_job(package, tmp_path, workload):
    deb, root = package
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    assert "libbpf1" in depends and "clang" not in depends
    runs_the_main_job(root, tmp_path, workload)


def repository(scratch):
    """The checkout, or a commit of its files if they came without their history."""
    if (targets.ROOT / ".git").exists():
        return targets.ROOT
    targets.call("git", "init", "--quiet", scratch)
    git = ["git", "-C", scratch, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    targets.call(*git, "--work-tree", targets.ROOT, "add", "--all")
    targets.call(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Copy")
    return scratch


def test_a_clone_builds_installs_and_runs_the_main_job(tmp_path, shared_dir, workload):
    """Of the latest commit, so a file that was never added fails it."""
    clone, prefix = shared_dir / "clone", shared_dir / "prefix"
    # The checkout may be another user's, and git passes no setting on to the side that reads it.
    targets.call("git", "-c", "advice.detachedHead=false", "clone", "--quiet",
                 "--upload-pack", "git -c 'safe.directory=*' upload-pack",
                 repository(tmp_path / "scratch").as_uri(), clone)
    targets.call("cmake", "-S", clone, "-B", clone / "build")
    targets.call("cmake", "--build", clone / "build", "--target", "rtscope",
                 "--parallel", len(os.sched_getaffinity(0)))
    # An install by root must not stand in the way of the owner's next one.
    targets.call("chown", "-R", NOBODY, clone)
    targets.call("cmake", "--install", clone / "build", "--prefix", tmp_path / "by_root")
    targets.call("cmake", "--install", "build", "--prefix", "../prefix", cwd=clone, user=NOBODY)
    shutil.rmtree(clone)
    runs_the_main_job(prefix, tmp_path, workload)
    assert f"ExecStart={prefix}/bin/rtscope serve" in unit_under(prefix)


def unit_under(prefix):
    return (prefix / "lib/systemd/system/rtscope.service").read_text()


def test_the_packaged_unit_names_the_packaged_program(package):
    assert "ExecStart=/usr/bin/rtscope serve" in unit_under(package[1])


@pytest.mark.parametrize("release, is_old", [
    ("6.1.0-37-cloud-amd64", True), ("6.9.12", True), ("6.10.0-rc7", False), ("6.10-amd64", False),
    ("6.12.38+deb13-amd64", False), ("7.0.1", False)])
def test_only_an_old_kernel_gets_cap_sys_admin(package, tmp_path, release, is_old):
    """`./dev fresh service` shows under systemd that this is what the kernel needs."""
    (tmp_path / "uname").write_text(f"#!/bin/sh\necho {release}\n")
    (tmp_path / "uname").chmod(0o755)
    targets.call(package[1] / "lib/systemd/system-generators/rtscope-generator", tmp_path,
                 env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    added = "".join(path.read_text() for path in tmp_path.glob("rtscope.service.d/*.conf"))
    assert ("AmbientCapabilities=CAP_SYS_ADMIN" in added) == is_old


def test_the_manual_page_names_every_command(package):
    page = (package[1] / "share/man/man1/rtscope.1").read_text()
    commands = complete(package[1], "rtscope ")
    assert "attach" in commands and all(f".B {name}" in page or f'"{name} ' in page for name in commands)


def complete(root, line):
    script = (f"PATH={root}/bin:$PATH; source {root}/share/bash-completion/completions/rtscope; "
              'read -ra COMP_WORDS <<<"$1@"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); '
              'COMP_WORDS[-1]=${COMP_WORDS[-1]%@}; _rtscope; echo "${COMPREPLY[@]}"')
    return subprocess.check_output(["bash", "-c", script, "-", line], text=True).split()


@pytest.mark.parametrize("line, wanted", [
    ("rtscope at", ["attach"]), ("rtscope attach --du", ["--duration"]),
    ("rtscope run --format ghc-m", ["ghc-machine"])])
def test_bash_completion(package, line, wanted):
    assert complete(package[1], line) == wanted


def test_zsh_completion(package):
    root = package[1]
    script = (f"path=({root}/bin $path); words=(rtscope attach --du); CURRENT=3; PREFIX=--du; "
              f"compadd() print -l -- $@; source {root}/share/zsh/vendor-completions/_rtscope")
    assert "--duration" in subprocess.check_output(["zsh", "-fc", script], text=True).split()
