"""Fixtures: the programs under test, and a guard for tests that load BPF."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import targets


def pytest_configure(config):
    config.addinivalue_line("markers", "once: too slow, or no use, under sanitizers")
    config.addinivalue_line("markers", "unprivileged: needs no BPF")
    config.addinivalue_line("markers", "accuracy: checks figures, which sanitizers cannot affect")


@pytest.fixture(autouse=True)
def privileges(request):
    if os.geteuid() == 0 or request.node.get_closest_marker("unprivileged"):
        return
    (pytest.fail if os.environ.get("CI") else pytest.skip)("BPF needs root")


@pytest.fixture
def workload():
    return targets.workload("plain")


@pytest.fixture
def shared_dir():
    """A directory that any user can enter and write, with rtscope and the workload in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(harness.RTSCOPE, name)
        shutil.copy(targets.workload("plain"), Path(name, "workload"))
        yield Path(name)


@pytest.fixture
def start():
    """Starts processes with piped streams, and ends those that outlive the test."""
    started = []

    def start_one(*command, **options):
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        started.append(subprocess.Popen(list(map(str, command)), text=True, **(pipes | options)))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream:
                stream.close()
