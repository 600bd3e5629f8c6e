"""Runs rtscope, and reads what it and GHC print."""
import ast
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import targets

RTSCOPE = Path(os.environ.get("RTSCOPE", targets.ROOT / "build/rtscope")).resolve()
NOBODY = 65534
PHASES = ("init", "mutator", "gc", "retainer_profile", "heap_census", "exit")

# Under `sudo ./dev test`, commands would otherwise run as the caller.
os.environ.pop("SUDO_UID", None)


def rtscope(*arguments, program=RTSCOPE, **options):
    return subprocess.run(list(map(str, (program, *arguments))), capture_output=True, text=True,
                          timeout=120, **options)


def snapshot_of(tmp_path, *command, options=(), status=0):
    result = rtscope("run", "--format", "json", "-o", tmp_path / "run.json", *options, "--",
                     *command, cwd=tmp_path)
    assert result.returncode == status, result.stderr
    return checked(json.loads((tmp_path / "run.json").read_text()))


def process_of(tmp_path, *command, **options):
    (process,) = snapshot_of(tmp_path, *command, **options)["processes"]
    return process


def checked(snapshot):
    """Holds a snapshot to what is true of all of them."""
    assert snapshot["schema"] == 1
    assert snapshot["lost_events"] == 0
    for process in snapshot["processes"]:
        times, gc = process["time"], process["gc"]
        parts = [times[phase]["elapsed_ns"] or 0 for phase in PHASES]
        assert min(parts) >= 0 and sum(parts) == times["total"]["elapsed_ns"]
        if times["concurrent_gc"]["cpu_ns"] is None and times["gc"]["cpu_ns"] is not None:
            assert sum(times[phase]["cpu_ns"] or 0 for phase in PHASES) == times["total"]["cpu_ns"]
        assert sum(generation["count"] for generation in gc["generations"]) == (gc["count"] or 0)
    return snapshot


def pairs(text):
    """A report in the form of `+RTS -t --machine-readable`."""
    return {key: float(value) if re.search(r"[.n]", value) else int(value)
            for key, value in ast.literal_eval(text[text.index("[("):].strip())}


def own_report(path):
    return ["+RTS", f"-t{path}", "--machine-readable", "-RTS"]


def refusal(result, *words, status=125):
    """Checks for one line that names the cause."""
    assert result.returncode == status
    assert len(result.stderr.splitlines()) == 1 and result.stderr.startswith("rtscope: ")
    for word in words:
        assert word in result.stderr


def from_conda(fetch, *arguments):
    try:
        return fetch(*arguments)
    except targets.Unavailable as reason:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return value


def tell(process, line):
    """Has `workload -` do a step, and gives what it printed."""
    print(line, file=process.stdin, flush=True)
    return list(iter(lambda: process.stdout.readline().strip() or "done", "done"))


def children(pid):
    return [int(entry.parent.name) for entry in Path("/proc").glob("[0-9]*/stat")
            if stat_fields(entry)[1:2] == [str(pid)]]


def child_named(parent, name):
    return next((pid for pid in children(parent)
                 if Path(f"/proc/{pid}/comm").read_text().strip() == name), None)


def stat_fields(path):
    try:
        return path.read_text().rpartition(")")[2].split()
    except OSError:
        return []


def state(pid):
    return "".join(stat_fields(Path(f"/proc/{pid}/stat"))[:1])


def breakpoints(pid, program):
    """How many of the program's sites differ in the process from what the file has."""
    listing = rtscope("inspect", program).stdout
    offsets = [int(offset, 16) for offset in re.findall(r"^  (0x\w+)", listing, re.M)]
    (mapping,) = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                  if " r-xp " in line and line.endswith(os.path.realpath(program))]
    base = int(mapping[0].split("-")[0], 16) - int(mapping[2], 16)
    assert offsets
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(program, "rb") as file:
        return sum(os.pread(memory.fileno(), 1, base + offset) != os.pread(file.fileno(), 1, offset)
                   for offset in offsets)


def wait_for_window(collector):
    """Until `attach` is in poll or ppoll, on more than the one descriptor of a file's examination."""
    def is_waiting():
        number, *arguments = Path(f"/proc/{collector}/syscall").read_text().split()
        return number in ("7", "271") and arguments[1] != "0x1"

    wait_until(is_waiting)


def attach(start, pid, *options):
    """Starts `rtscope attach`, and returns once its window is open."""
    collector = start(RTSCOPE, "attach", pid, *options)
    wait_for_window(collector.pid)
    return collector
