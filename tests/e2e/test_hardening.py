"""Situations of a production host."""
import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

import stock
import targets
from harness import (NOBODY, RTSCOPE, attach, breakpoints, checked, child_named, children, own_report,
                     pairs, process_of, refusal, rtscope, state, tell, wait_for_window, wait_until)
from hosts import Host, suspend
from leaks import KINDS, Leaks

PROBES = f"-I{targets.ROOT}/probes/include"
STOPPED_SECONDS = float(os.environ.get("RTSCOPE_STOPPED_SECONDS", 2))


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as namespace:
        yield namespace


def finished(collector):
    collector.send_signal(signal.SIGINT)
    (process,) = checked(json.loads(collector.communicate(timeout=20)[0]))["processes"]
    return process


def awkward():
    return targets.c_program("awkward", "-pthread", PROBES)


@pytest.mark.parametrize("mount", [
    "mount -t tmpfs none root; cp lower/workload root",
    "mount -t tmpfs none spare; mkdir spare/u spare/w; "
    "mount -t overlay none -o lowerdir=lower,upperdir=spare/u,workdir=spare/w root"])
def test_a_target_in_a_container(start, tmp_path, workload, mount):
    for name in ("lower", "spare", "root"):
        (tmp_path / name).mkdir()
    shutil.copy(workload, tmp_path / "lower")
    outer = start("unshare", "--mount", "--pid", "--kill-child", "sh", "-ec",
                  f"{mount}; exec root/workload -", cwd=tmp_path)
    tell(outer, "minor 1")
    (pid,) = children(outer.pid)
    collector = attach(start, pid, "--format", "json")
    tell(outer, "minor 12")
    process = finished(collector)
    assert (process["pid"], process["gc"]["count"]) == (pid, 12)


@pytest.mark.parametrize("command", ["run", "attach"])
def test_a_collector_in_a_pid_namespace_sees_nothing_outside(host, start, workload, command):
    """The outsider runs the same file under the same number, and has probes of its own."""
    program = host.copy(workload)
    outsider = start(program, "-")
    tell(outsider, "minor 1")
    outer_collector = attach(start, outsider.pid, "--format", "json")
    as_twin = f"echo {outsider.pid - 1} >/proc/sys/kernel/ns_last_pid; {program} -; true"
    if command == "run":
        insider = collector = host.start(RTSCOPE, "run", "-f", "json", "-o", "out", "sh", "-c", as_twin)
        tell(insider, "minor 0")
    else:
        insider = host.start("sh", "-c", as_twin)
        tell(insider, "minor 0")
        collector = host.start(RTSCOPE, "attach", outsider.pid, "-f", "json", "-o", "out")
        wait_for_window(collector.outer)
    tell(outsider, "minor 500"), tell(insider, "minor 7")
    insider.communicate()
    assert collector.wait(20) == 0
    (process,) = checked(json.loads((host.directory / "out").read_text()))["processes"]
    assert (process["pid"], process["gc"]["count"]) == (outsider.pid, 7 + 1)
    assert finished(outer_collector)["gc"]["count"] == 500


def private_rts(directory):
    """A command that runs on a copy of the shared RTS; and a function that upgrades that copy."""
    def rts_of(way):
        listing = rtscope(targets.workload(way), program="ldd").stdout
        return Path(re.search(r"=> (\S+/libHSrts\S+)", listing)[1])

    library = shutil.copy(rts_of("shared"), directory)
    program = shutil.copy(targets.workload("shared"), directory / "dynamic")
    return (["env", f"LD_LIBRARY_PATH={directory}", program], lambda: os.rename(
        shutil.copy(rts_of("shared-threaded-pie"), directory / "new"), library))


def test_attach_after_a_library_is_upgraded(start, tmp_path):
    command, upgrade = private_rts(tmp_path)
    old = start(*command, "-")
    tell(old, "minor 1")
    upgrade()
    new = start(*command, "-", "+RTS", "-I0")
    tell(new, "minor 1")
    collectors = [attach(start, target.pid, "--format", "json") for target in (old, new)]
    tell(old, "minor 6"), tell(new, "minor 9")
    assert [("thr" in process["runtime"]["variant"], process["gc"]["count"])
            for process in map(finished, collectors)] == [(False, 6), (True, 9)]


@pytest.mark.parametrize("upgraded", ["before", "after"])
def test_serve_while_a_library_is_upgraded(host, upgraded):
    command, upgrade = private_rts(host.directory)
    old = host.start(*command, "-")
    tell(old, "minor 1")
    server = host.serve() if upgraded == "after" else None
    upgrade()
    server = server or host.serve()
    new = host.start(*command, "-", "+RTS", "-I0")
    tell(new, "minor 0")
    wait_until(lambda: server.total("processes") == 2)
    tell(old, "minor 6"), tell(new, "minor 9")
    assert [("thr" in process["runtime"]["variant"], process["gc"]["count"])
            for process in server.snapshot()["processes"]] == [(False, 6), (True, 9)]


@pytest.fixture
def prefork(tmp_path):
    """Debian's Python has its runtime in the executable, with a semaphore for each probe."""
    return [shutil.copy(stock.PYTHON, tmp_path), "-I", "-S", targets.SOURCES / "prefork.py"]


def semaphores(pid, python):
    """Their addresses are as linked, since Debian's Python is not position-independent."""
    notes = rtscope("-n", python, program="readelf").stdout
    addresses = set(re.findall(r"Name: gc__\w+\n.*Semaphore: (\w+)", notes))
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return [struct.unpack("H", os.pread(memory.fileno(), 2, int(address, 16)))[0]
                for address in addresses]


def assert_restored(pid, python):
    wait_until(lambda: semaphores(pid, python) == [0, 0] and breakpoints(pid, python) == 0)


def test_semaphores_outlast_one_killed_collector_and_not_the_last(start, prefork):
    target, python = start(*prefork), prefork[0]
    tell(target, "collect 1")
    assert_restored(target.pid, python)
    for _ in range(2):
        killed, survivor = (attach(start, target.pid, "--format", "json") for _ in range(2))
        tell(target, "collect 3")
        worker = int(tell(target, "fork")[0])
        killed.kill(), killed.wait()
        assert min(semaphores(target.pid, python)) > 0
        tell(target, "collect 4")
        assert finished(survivor)["gc"]["count"] == 7
        assert_restored(target.pid, python), assert_restored(worker, python)


@pytest.mark.parametrize("command", ["run", "attach", "serve"])
def test_a_killed_collector_restores_the_semaphores_of_workers_too(host, prefork, command):
    if command == "run":
        target = collector = host.start(RTSCOPE, "run", *prefork)
    else:
        target = host.start(*prefork)
    tell(target, "collect 1")
    if command == "attach":
        collector = host.start(RTSCOPE, "attach", target.inner)
        wait_for_window(collector.outer)
    elif command == "serve":
        collector = host.serve().process
    tell(target, "fork")
    master = child_named(target.outer, "python3") if command == "run" else target.outer
    assert min(semaphores(master, prefork[0])) > 0
    os.kill(collector.outer, signal.SIGKILL)
    (worker,) = children(master)
    assert_restored(master, prefork[0]), assert_restored(worker, prefork[0])
    assert tell(target, "collect 2") == []


def test_prefork_workers_under_run(tmp_path, prefork):
    def counts(steps):
        result = rtscope("run", "--format", "json", *prefork, input=steps)
        processes = checked(json.loads(result.stderr))["processes"]
        assert all(each["complete"] and each["runtime"]["name"] == "cpython" for each in processes)
        by_pid = {process["pid"]: process["gc"]["count"] for process in processes}
        assert len(by_pid) == len(processes)
        return [by_pid.pop(int(pid)) for pid in re.findall(r"\d+", result.stdout)] + [*by_pid.values()]

    (at_start,) = counts("")
    assert counts("collect 100\nfork\nfork\nfork\ncollect 10\n") == [11, 12, 13, at_start + 110]


def test_prefork_workers_under_serve(host, prefork):
    """One is older than the collector, and one is forked under it."""
    master = host.start(*prefork)
    early = int(tell(master, "fork")[0])
    server = host.serve()
    tell(master, "collect 100")
    late = int(tell(master, "fork")[0])
    tell(master, "collect 10")
    assert sorted((process["pid"], process["runtime"]["name"], process["gc"]["count"])
                  for process in checked(server.snapshot())["processes"]) == [
        (master.inner, "cpython", 110), (early, "cpython", 112), (late, "cpython", 12)]


@pytest.mark.parametrize("mode", ["strict", "filter"])
def test_a_target_that_any_new_system_call_would_kill(start, mode):
    """A kernel that rewrites the long nop into a call does so after the first hit."""
    jailed = targets.c_program("jailed", PROBES)
    options = ["--format", "json", "--with", "counters,collections"]
    result = rtscope("run", *options, jailed, mode, input="\n" * 50)
    assert (result.returncode, result.stdout) == (0, "done\n" * 50)
    assert checked(json.loads(result.stderr))["processes"][0]["gc"]["count"] == 50

    target = start(jailed, mode)
    tell(target, "")
    collector = attach(start, target.pid, *options)
    for _ in range(50):
        tell(target, "")
    assert finished(collector)["gc"]["count"] == 50
    assert target.communicate("\n!\n")[0] == "done\n"
    assert target.returncode == -{"strict": signal.SIGKILL, "filter": signal.SIGSYS}[mode]


def test_a_sandboxed_target_is_unharmed(tmp_path):
    stub = targets.ROOT / "build/runtime-stubs/vm"
    result = rtscope("run", "--", targets.c_program("sandbox"), stub)
    assert (result.returncode, result.stdout) == (0, subprocess.check_output(stub, text=True))
    assert "Total time" in result.stderr


def test_arguments_in_memory_and_a_first_thread_that_exits(tmp_path):
    (tmp_path / "lines").write_text("\n" * 4)
    process = process_of(tmp_path, "sh", "-c", f"exec {awkward()} <lines",
                         options=["--with", "counters"])
    assert process["complete"] and process["gc"]["count"] == 4
    values = {metric["name"]: metric["value"] for metric in process["metrics"]}
    assert values == {"on_stack": 12, "global": 20}


def test_attach_after_the_first_thread_has_exited(start):
    target = start(awkward())
    wait_until(lambda: state(target.pid) == "Z")
    collector = attach(start, target.pid, "--format", "json")
    for _ in range(3):
        tell(target, "")
    assert finished(collector)["gc"]["count"] == 3


def test_a_target_that_exits_as_we_attach(start, workload):
    chance = random.Random(2)
    for _ in range(12):
        target = start(workload, "minor", 100, "sleep", chance.randrange(30, 120))
        result = rtscope("attach", target.pid, "--format", "json")
        if result.returncode:
            refusal(result, "has exited")
        else:
            assert result.stderr == "" and len(json.loads(result.stdout)["processes"]) == 1


def test_only_cap_bpf_and_cap_perfmon(shared_dir):
    """It works, or names the one capability that this kernel wants besides."""
    result = rtscope(f"--reuid={NOBODY}", "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon",
                     "./rtscope", "run", "--format", "json", "./workload", "minor", "4",
                     program="setpriv", cwd=shared_dir)
    if result.returncode:
        refusal(result, "CAP_SYS_ADMIN")
    else:
        assert checked(json.loads(result.stderr))["processes"][0]["gc"]["count"] == 5


def attach_with(capabilities, directory, pid):
    grants = ",".join(f"+{name[4:].lower()}" for name in capabilities)
    return rtscope(f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", f"--inh-caps={grants}",
                   f"--ambient-caps={grants}", "./rtscope", "attach", pid, "-d", "10ms", "-f", "json",
                   program="setpriv", cwd=directory)


@pytest.mark.parametrize("owner", [NOBODY, 0])
@pytest.mark.parametrize("library", ["in place", "upgraded", "private"])
def test_attach_names_each_capability_that_it_lacks(start, shared_dir, owner, library):
    """Granting the one that it names gets it further, until it works."""
    command, upgrade = private_rts(shared_dir)
    target = start(*command, "-", user=owner, group=owner)
    tell(target, "minor 5")
    if library == "upgraded":
        upgrade()
    elif library == "private":
        next(shared_dir.glob("libHSrts*")).chmod(0o700)
    granted = ["CAP_BPF", "CAP_PERFMON"]
    while (result := attach_with(granted, shared_dir, target.pid)).returncode:
        refusal(result, "CAP_")
        (named,) = re.findall(r"CAP_\w+", result.stderr)
        assert named not in granted
        granted.append(named)
    (process,) = json.loads(result.stdout)["processes"]
    assert process["lifetime"]["count"] == 5 and "thr" not in process["runtime"]["variant"]


def collect_while_stopped(target):
    """Gives how many collections there were: more than the ring of records holds, at the least."""
    deadline, count = time.monotonic() + STOPPED_SECONDS, 0
    while count < 100000 or time.monotonic() < deadline:
        tell(target, "minor 20000")
        count += 20000
    return count


def test_attach_stopped_under_heavy_gc(start, workload, tmp_path):
    """RTSCOPE_STOPPED_SECONDS=60 makes this and the next last the full minute."""
    target = start(workload, "-", *own_report(tmp_path / "own"))
    tell(target, "minor 0")
    collector = attach(start, target.pid, "--format", "json", "--with", "collections")
    collector.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(collector.pid) == "T")
    collect_while_stopped(target)
    collector.send_signal(signal.SIGCONT)
    target.communicate()
    snapshot = json.loads(collector.communicate(timeout=20)[0])
    (process,), own = snapshot["processes"], pairs((tmp_path / "own").read_text())
    assert (process["gc"]["count"], process["gc"]["copied_bytes"]) == (
        own["num_GCs"], own["copied_bytes"])
    assert 0 < snapshot["lost_events"] == own["num_GCs"] - len(process["collections"]["rows"])


def test_serve_stopped_under_heavy_gc(host, workload):
    """One process runs throughout, and one begins and ends meanwhile."""
    program = host.copy(workload)
    steady = host.start(program, "-")
    tell(steady, "minor 0")
    server = host.serve()
    suspend(server.process, True)
    brief = host.start(program, "-", *own_report("own"))
    tell(brief, "churn 20000")
    count = collect_while_stopped(steady)
    brief.communicate()
    suspend(server.process, False)
    own = pairs((host.directory / "own").read_text())
    first, second = checked(server.snapshot())["processes"]
    assert first["gc"]["count"] == count and second["complete"]
    assert (second["gc"]["count"], second["gc"]["copied_bytes"]) == (own["num_GCs"], own["copied_bytes"])
    assert server.total("gc_pause_seconds_count") == count + own["num_GCs"]
    assert server.stop() == ""


def test_doctor_explains_an_old_kernel():
    result = rtscope("--uname-2.6", RTSCOPE, "doctor", program="setarch")
    assert result.returncode == 125
    assert re.match(r"MISSING +kernel +Linux 2\.6\..* older than 6\.1, .*newer kernel\n", result.stdout)


def with_millions_of_sections(program):
    """It still runs, and the table is a hole in the file. To list it would take libelf gigabytes."""
    count, entry = 16 << 20, 64
    with open(program, "r+b") as file:
        table = -(-file.seek(0, os.SEEK_END) // entry) * entry
        os.pwrite(file.fileno(), struct.pack("<Q", table), 0x28)
        os.pwrite(file.fileno(), struct.pack("<H", 0), 0x3c)
        os.pwrite(file.fileno(), struct.pack("<Q", count), table + 0x20)
        file.truncate(table + count * entry)
    return program


@pytest.mark.once
def test_a_binary_that_would_exhaust_memory_costs_only_itself(host, workload):
    steady = host.start(host.copy(workload), "-")
    tell(steady, "minor 0")
    server = host.serve()
    greedy = host.start(with_millions_of_sections(host.copy(workload, "greedy")), "-")
    tell(greedy, "minor 1"), tell(steady, "minor 11")
    wait_until(lambda: server.total("failed_attaches_total") == 1)
    assert server.total("gc_collections_total") == 11
    assert re.fullmatch(r"rtscope: not measuring \d+ \(greedy\): .*\n", server.stop())
    for command in (["attach", greedy.outer], ["inspect", greedy.outer],
                    ["inspect", host.directory / "greedy"]):
        child = os.posix_spawn(RTSCOPE, list(map(str, [RTSCOPE, *command])), os.environ)
        _, status, usage = os.wait4(child, 0)
        assert os.waitstatus_to_exitcode(status) == 125 and usage.ru_maxrss < 600 << 10


def test_serve_keeps_no_descriptor_of_what_has_gone(host, workload):
    server = host.serve()

    def open_files():
        """Its clients' sockets close in their own time."""
        return sorted(name for entry in Path(f"/proc/{server.process.outer}/fd").iterdir()
                      if "socket:" not in (name := os.path.realpath(entry)) and entry.exists())

    server.metrics()
    before = open_files()
    for i in range(5):
        program = host.copy(workload, f"version{i}")
        first = host.start(program, "-")
        tell(first, "minor 1")
        wait_until(lambda: server.total("processes") == 1)
        host.run(host.load, "spawn", 10, program, "minor", "1", "+RTS", "-V0")
        first.communicate()
        program.unlink()
    wait_until(lambda: server.total("probed_binaries") == 0 and open_files() == before)


@pytest.mark.once
def test_many_attaches_and_kills(start, workload):
    """RTSCOPE_CYCLES=1000 makes it the full soak."""
    leaks = Leaks()
    target, unrelated = start(workload, "-"), start(workload, "-")
    step = "minor 20000 light 300000"
    expected = tell(target, step)
    descriptors = os.listdir(f"/proc/{target.pid}/fd")
    tell(unrelated, "minor 0")
    attach(start, unrelated.pid)
    ours = attach(lambda *command: start(*command, env=leaks.environment), target.pid, "-f", "json")
    assert {kind for kind, _ in leaks.suspects()} == set(KINDS)
    finished(ours)
    chance = random.Random(3)
    for _ in range(int(os.environ.get("RTSCOPE_CYCLES", 40))):
        command = [RTSCOPE, "attach", str(target.pid), "-d", "30ms", "-o", "/dev/null"]
        with subprocess.Popen(command, env=leaks.environment) as collector:
            if chance.random() < 0.5:
                print(step, file=target.stdin, flush=True)
                time.sleep(chance.uniform(0, 0.12))
                collector.kill()
                assert [target.stdout.readline().strip() for _ in range(2)] == [*expected, "done"]
            else:
                assert tell(target, step) == expected and collector.wait() == 0
    leaks.assert_none()
    assert breakpoints(target.pid, workload) == 0
    assert os.listdir(f"/proc/{target.pid}/fd") == descriptors
    assert "TracerPid:\t0" in Path(f"/proc/{target.pid}/status").read_text()
