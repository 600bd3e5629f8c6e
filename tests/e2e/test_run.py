"""`run` follows descendants, and leaves the command as it would be under time(1)."""
import json
import os
import pty
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

import targets
from harness import (NOBODY, RTSCOPE, breakpoints, checked, child_named, own_report, pairs,
                     process_of, rtscope, snapshot_of, state, tell, wait_until)


def test_descendants_of_make(tmp_path):
    ways = ["plain", "shared", "threaded", "shared-threaded-pie"] * 3
    (tmp_path / "Makefile").write_text(
        f"all: {' '.join(f't{i}' for i in range(len(ways)))}\n" + "".join(
            f"t{i}:\n\ttrue && {targets.workload(way)} minor {i}\n" for i, way in enumerate(ways)))
    processes = snapshot_of(tmp_path, "make", "-j4")["processes"]
    assert all(process["complete"] for process in processes)
    assert sorted(process["gc"]["count"] for process in processes) == list(range(1, 13))


def test_cabal_test(tmp_path):
    (tmp_path / "p.cabal").write_text(
        "cabal-version: 2.0\nname: p\nversion: 1\nbuild-type: Simple\n"
        "test-suite suite\n  type: exitcode-stdio-1.0\n  main-is: Main.hs\n"
        "  build-depends: base\n  default-language: Haskell2010\n")
    (tmp_path / "Main.hs").write_text("import System.Mem\nmain = mapM_ (const performMinorGC) [1..7]\n")
    (tmp_path / "config").write_text("jobs: 1\n")
    processes = snapshot_of(tmp_path, "env", f"HOME={tmp_path}", "cabal", "--config-file=config",
                            "test", "--offline")["processes"]
    assert {"cabal", "ghc", "suite"} <= {process["command"] for process in processes}
    (suite,) = [process for process in processes if process["command"] == "suite"]
    assert suite["complete"] and suite["gc"]["count"] == 8


def test_dlopen(tmp_path):
    process = process_of(tmp_path, targets.c_program("plugin_host"), targets.plugin(),
                         *own_report("theirs"))
    theirs = pairs((tmp_path / "theirs").read_text())
    assert process["complete"] and process["gc"]["count"] == theirs["num_GCs"] == 26
    assert process["gc"]["allocated_bytes"] == theirs["allocated_bytes"]


def test_fork_without_exec(tmp_path, workload):
    child, parent = snapshot_of(tmp_path, workload, "churn", "100000", "fork", "minor", "9")["processes"]
    assert child["complete"] and parent["complete"] and child["pid"] != parent["pid"]
    assert child["gc"]["count"] == 10
    assert 0 < child["gc"]["allocated_bytes"] < 1e6 < parent["gc"]["allocated_bytes"]
    assert 0 < child["gc"]["copied_bytes"] < parent["gc"]["copied_bytes"]


def test_exec_in_place_counts_each_program_once(tmp_path, workload):
    first, second = snapshot_of(tmp_path, workload, "light", "100000", "exec", workload, "minor",
                                "5")["processes"]
    assert first["pid"] == second["pid"]
    assert first["gc"]["allocated_bytes"] > 1e7 and not first["complete"]
    assert second["gc"]["count"] == 6 and second["complete"]


def test_a_descendant_that_outlives_the_command(tmp_path, workload):
    process = process_of(tmp_path, "sh", "-c", f"mkfifo up; {workload} minor 3 light 1 sleep 60000 "
                         ">up 2>&1 & read line <up")
    try:
        assert process["gc"]["count"] == 3 and not process["complete"]
        assert breakpoints(process["pid"], workload) == 0 and state(process["pid"]) in "RS"
    finally:
        os.kill(process["pid"], signal.SIGKILL)


def test_streams_and_status(workload):
    result = rtscope("run", "--", "sh", "-c", f"cat; echo oops >&2; {workload} exit 3", input="in\n")
    assert (result.returncode, result.stdout) == (3, "in\n")
    assert result.stderr.startswith("oops\n") and "bytes allocated in the heap" in result.stderr


def test_the_command_inherits_nothing_of_ours():
    script = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; env | grep -v ^_="
    plain = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert rtscope("run", "--", "sh", "-c", script).stdout == plain.stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM])
def test_a_killed_target_gets_an_incomplete_report(tmp_path, workload, number):
    process = process_of(tmp_path, workload, "light", "100000", "signal", int(number),
                         status=128 + number)
    assert process["gc"]["count"] > 5 and process["gc"]["allocated_bytes"] > 1e7
    assert not process["complete"] and process["exit"] == {"code": None, "signal": number}
    assert "incomplete: killed" in rtscope("report", tmp_path / "run.json").stdout


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(start, send):
    script = ("import signal, sys\nsignal.signal(signal.SIGUSR1, lambda *_: print('got', flush=True))\n"
              "print('up', flush=True)\nsys.stdin.read()")
    front = start(RTSCOPE, "run", "/usr/bin/python3", "-c", script, start_new_session=True)
    assert front.stdout.readline() == "up\n"
    send(front.pid, signal.SIGUSR1)
    assert front.stdout.readline() == "got\n"
    time.sleep(0.2)
    assert front.communicate()[0] == "" and front.returncode == 0


def test_job_control_in_a_terminal(workload):
    shell, terminal = pty.fork()
    if shell == 0:
        os.execvp("bash", ["bash", "--norc", "-i"])

    def type_and_expect(keys, wanted):
        os.write(terminal, keys.encode())
        seen = b""
        while wanted.encode() not in seen:
            assert select.select([terminal], [], [], 20)[0], seen
            seen += os.read(terminal, 4096)
        return seen.decode()

    try:
        type_and_expect(f"{RTSCOPE} run {workload} light 20 forever\n", "31\r\n")
        target = child_named(child_named(shell, "rtscope"), "workload")
        type_and_expect("\x1a", "Stopped")
        wait_until(lambda: state(target) in "tT")
        type_and_expect("fg\n", "forever")
        wait_until(lambda: state(target) == "R")
        assert "bytes allocated in the heap" in type_and_expect("\x03", "resident")
        type_and_expect("echo status=$?\n", "status=130")
    finally:
        os.close(terminal)
        os.waitpid(shell, 0)


@pytest.mark.parametrize("victim", ["rtscope", "rts-follower"])
def test_killing_the_collector_leaves_the_target_running_and_unprobed(start, workload, victim):
    front = start(RTSCOPE, "run", workload, "-")
    tell(front, "minor 3")
    target = child_named(front.pid, "workload")
    assert breakpoints(target, workload) > 0
    os.kill(child_named(front.pid, victim) or front.pid, signal.SIGKILL)
    wait_until(lambda: breakpoints(target, workload) == 0)
    wait_until(lambda: "TracerPid:\t0" in Path(f"/proc/{target}/status").read_text())
    assert tell(front, "minor 3 light 9") == ["9"]


def test_killing_the_collector_at_any_moment(start):
    """The command is forever at a fork, an exec or a library, where the collector holds it."""
    script = f"echo up; for i in $(seq 12); do {targets.workload('shared')} minor 50 light 9; done"
    chance = random.Random(1)
    for _ in range(15):
        front = start(RTSCOPE, "run", "sh", "-c", script)
        assert front.stdout.readline() == "up\n"
        time.sleep(chance.uniform(0, 0.06))
        front.kill()
        assert front.stdout.read() == "9\n" * 12


def test_other_processes_take_no_breakpoint(start, workload):
    bystander = start(workload, "-")
    front = start(RTSCOPE, "run", workload, "-")
    tell(front, "minor 1")
    later = start(workload, "-")
    for other in (bystander, later):
        tell(other, "minor 1")
        assert breakpoints(other.pid, workload) == 0


def test_a_debugger_under_run_still_works(tmp_path, workload):
    result = rtscope("run", "--", "strace", "-o", tmp_path / "calls", workload, "light", "9")
    assert (result.returncode, result.stdout) == (0, "9\n")
    assert "exit_group" in (tmp_path / "calls").read_text()


def test_under_sudo_the_user_runs_the_command_and_owns_the_output(shared_dir):
    sudo = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    result = rtscope("run", "--format", "json", "-o", "out", "--", "sh", "-c",
                     "id -u; id -G; ./workload minor 2", env=sudo, cwd=shared_dir)
    assert result.stdout.split() == [str(NOBODY)] * 2
    assert (shared_dir / "out").stat().st_uid == NOBODY
    assert checked(json.loads((shared_dir / "out").read_text()))["processes"][0]["complete"]


@pytest.mark.parametrize("namespaces", [
    ["--pid", "--fork", "--mount-proc"], ["--time", "--fork", "--monotonic", "5000"]])
@pytest.mark.parametrize("inside", ["target", "both"])
def test_namespaces(tmp_path, workload, namespaces, inside):
    run = [RTSCOPE, "run", "--format", "json", "-o", "-"]
    unshare = ["unshare", *namespaces]
    first, *rest = (run + unshare if inside == "target" else unshare + run) + [workload, "minor", "4"]
    (process,) = checked(json.loads(rtscope(*rest, program=first).stdout))["processes"]
    assert process["complete"] and process["gc"]["count"] == 5
    assert 0 < process["gc"]["pause_ns"]["max"] < process["time"]["total"]["elapsed_ns"]


@pytest.mark.parametrize("options", [[], ["--with", "collections"]])
def test_many_collections_are_all_counted(tmp_path, workload, options):
    process = process_of(tmp_path, workload, "minor", "200000", options=options)
    assert process["complete"] and process["gc"]["count"] == 200001


def test_dropped_records_are_counted_and_totals_stay_exact(start, tmp_path, workload):
    front = start(RTSCOPE, "run", "--format", "json", "--with", "collections", "-o", tmp_path / "out",
                  workload, "minor", "1", "-", "+RTS", "-V0")
    tell(front, "minor 1")
    follower = child_named(front.pid, "rts-follower")
    os.kill(follower, signal.SIGSTOP)
    tell(front, "minor 100000")
    os.kill(follower, signal.SIGCONT)
    front.communicate()
    snapshot = json.loads((tmp_path / "out").read_text())
    (process,) = snapshot["processes"]
    assert process["gc"]["count"] == 100003 and not process["complete"]
    assert 0 < snapshot["lost_events"] == 100003 - len(process["collections"]["rows"])


SIGNALS_ITSELF = """
import ctypes, gc, os, signal, subprocess, sys, threading
def is_traced():
    return "TracerPid:\\t0" not in open("/proc/thread-self/status").read()
sent = taken = 0
def take(*_):
    global taken
    taken += 1
signal.signal(signal.SIGUSR1, take)
while is_traced() and sent < 100000:
    signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
    sent += 1
print(0 < sent == taken, is_traced(), flush=True)
"""


@pytest.mark.parametrize("step, runtimes", [
    ("subprocess.run(sys.argv[1:])", ["cpython", "ghc"]),
    ("os.system(' '.join(sys.argv[1:]))", ["cpython", "ghc"]),
    ("os.execv(sys.argv[1], sys.argv[1:])", ["cpython", "ghc"]),
    ("os.wait() if os.fork() else gc.collect()", ["cpython", "cpython"]),
    ("ctypes.CDLL('libgc.so.1').GC_init()", ["boehm", "cpython"])],
    ids=["vfork", "system", "exec", "fork", "dlopen"])
def test_a_process_that_signals_itself_is_set_free_and_recalled(tmp_path, step, runtimes):
    result = rtscope("run", "-f", "json", "/usr/bin/python3", "-c", SIGNALS_ITSELF + step,
                     targets.minor_loop("plain"), 100)
    assert result.stdout.startswith("True False\n")
    processes = checked(json.loads(result.stderr))["processes"]
    assert sorted(process["runtime"]["name"] for process in processes) == runtimes
    assert all(process["saw_start"] and process["gc"]["count"] for process in processes)
