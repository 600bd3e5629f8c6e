"""Every command and format, on a small input, a usual one and ten times that, beside the peers.

The target for each is that ten times the input takes at most twelve times the time or the memory.
"""
import contextlib
import os
import shutil
import statistics
import subprocess
import sys

import targets
from bench_fleet import QUIET, crowd
from bench_ghc import bpftrace
from hosts import Host
from measuring import RTSCOPE, heading, judge, run, usage

FORMATS = "ghc ghc-oneline ghc-machine ghc-verbose cfa cacao bamboo json html".split()
GATE_FORMATS = "table markdown html junit json github-benchmark bencher".split()
MOST_GROWTH = 12
THREADS = """
import sys, threading
for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
sys.stdin.read()
"""


class Table:
    """Rows of elapsed time and peak memory, with a column for each size."""

    def __init__(self, title, unit, *sizes):
        self.title, self.sizes = title, sizes
        heading(f"{title:<34}" + "".join(f"{f'{size:,} {unit}':>24}" for size in sizes))

    def add(self, name, measure, is_peer=False):
        """`measure` gives the seconds and the KiB for a size."""
        cells = [[statistics.median(column) for column in zip(*(measure(size) for _ in range(3)))]
                 for size in self.sizes]
        growth = max(large / usual for usual, large in zip(*cells[-2:]))
        verdict = "(peer)" if is_peer else judge(f"{self.title}, {name}", growth, MOST_GROWTH)
        print(f"  {name:<32}" + "".join(f"{took * 1000:>11,.0f} ms{kib / 1024:>6,.0f} MiB"
                                        for took, kib in cells), verdict, flush=True)

    def time(self, name, command, is_peer=False):
        self.add(name, lambda size: usage(*command(size)), is_peer)


def processes(count):
    each = [targets.workload("plain"), "minor", 3, *QUIET]
    return [targets.c_program("host_load"), "spawn", count, *each]


def collections(count):
    return [targets.minor_loop("plain"), count]


def save(path, *command):
    run(RTSCOPE, "run", "-f", "json", "-o", path, *command)


def bench_run(scratch):
    out = scratch / "out"
    table = Table("`run`, by collections", "GCs", 10, 100000, 1000000)
    table.time("bare", collections, is_peer=True)
    table.time("+RTS -S", lambda count: [*collections(count), "+RTS", f"-S{out}"], is_peer=True)
    table.time("bpftrace, totals only", lambda count: bpftrace(*collections(count)), is_peer=True)
    for options in [*(["-f", name] for name in FORMATS), ["-f", "json", "--with", "collections"],
                    ["--trace", scratch / "trace"], ["--counters", "page-faults"]]:
        table.time(" ".join(word for word in options if isinstance(word, str)),
                   lambda count: [RTSCOPE, "run", "-o", out, *options, *collections(count)])

    table = Table("`run`, by descendants", "processes", 1, 100, 1000)
    table.time("bare", processes, is_peer=True)
    table.time("strace -f, on exec only", lambda count: [
        "strace", "-f", "--seccomp-bpf", "-e", "execve", "-o", out, *processes(count)], is_peer=True)
    for name in ("ghc", "ghc-verbose", "json", "html"):
        table.time(f"-f {name}", lambda size: [RTSCOPE, "run", "-o", out, "-f", name, *processes(size)])


def bench_report(scratch):
    inputs = {"collections": ("GCs", (10, 100000, 1000000), collections),
              "processes": ("processes", (1, 100, 1000), processes)}
    for kind, (unit, sizes, command) in inputs.items():
        for size in sizes:
            save(scratch / str(size), "--with", "collections", *command(size))
        table = Table(f"`report`, by {kind}", unit, *sizes)
        table.time("jq .", lambda size: ["jq", ".", scratch / str(size)], is_peer=True)
        for name in FORMATS:
            table.time(f"-f {name}", lambda size: [RTSCOPE, "report", "-f", name, scratch / str(size)])


def bench_attach(scratch):
    python = shutil.copy(os.path.realpath(sys.executable), scratch)
    table = Table("`attach` for 10 ms", "threads", 1, 100, 1000)
    with contextlib.ExitStack() as stack:
        pids = {}
        for count in table.sizes:
            target = stack.enter_context(subprocess.Popen(
                [python, "-c", THREADS, str(count - 1)], stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            target.stdout.readline()
            pids[count] = target.pid
        script = f"usdt:{python}:python:gc__start {{ @ = count() }} interval:ms:10 {{ exit() }}"
        table.time("bpftrace", lambda count: ["bpftrace", "-p", pids[count], "-e", script], is_peer=True)
        for options in [*(["-f", name] for name in FORMATS), ["--interval", "2ms"]]:
            table.time(" ".join(options),
                       lambda count: [RTSCOPE, "attach", pids[count], "-d", "10ms", *options])
        table.time("(`inspect PID`)", lambda count: [RTSCOPE, "inspect", pids[count]])


def bench_top_and_serve(scratch):
    table = Table("`top` for 10 ms; `serve`", "processes", 10, 100, 1000)
    with contextlib.ExitStack() as stack:
        hosts = {}
        for count in table.sizes:
            (scratch / str(count)).mkdir()
            host = hosts[count] = stack.enter_context(Host(scratch / str(count)))
            crowd(host, host.copy(targets.workload("plain")), count)
        table.time("procps's top -bn1", lambda count: [*hosts[count].enter, "top", "-bn1"], is_peer=True)
        for options in ([], ["-f", "json"], ["-f", "ghc"]):
            table.time(" ".join(["top", *options]),
                       lambda count: [*hosts[count].enter, RTSCOPE, "top", "-d", "10ms", *options])
        servers = {count: host.serve() for count, host in hosts.items()}
        for path in ("/metrics", "/snapshot.json", "/healthz"):
            table.add(path, lambda size: (servers[size].seconds_for(path), servers[size].resident_kib()))


def bench_gate(scratch):
    job = [targets.workload("plain"), "light", 1000]
    table = Table("`gate`", "runs", 5, 20, 200)
    line = " ".join(map(str, job))
    table.time("hyperfine", lambda runs: ["hyperfine", "-N", "-r", runs, line], is_peer=True)
    ways = {"--save": lambda runs: ["--save", scratch / str(runs)],
            "--baseline": lambda runs: ["--baseline", scratch / str(runs)],
            "--against": lambda runs: ["--against", line],
            "--limit": lambda runs: ["--limit", "gc.pause_ns.p99<1s"]}
    for name, options in ways.items():
        table.time(name, lambda runs: [RTSCOPE, "gate", "--runs", runs, *options(runs), *job])
    for name in GATE_FORMATS:
        table.time(f"--candidate -f {name}", lambda runs: [
            RTSCOPE, "gate", "--all", "-f", name, *ways["--baseline"](runs),
            "--candidate", scratch / str(runs)])


def bench_inspect_and_doctor(scratch):
    programs = [targets.workload("plain"), "/usr/bin/shellcheck", "/usr/bin/pandoc"]
    by_size = {round(os.path.getsize(program) / 2 ** 20): program for program in programs}
    table = Table("`inspect`; `doctor`", "MiB", *by_size)
    table.time("readelf -ns", lambda size: ["readelf", "-ns", by_size[size]], is_peer=True)
    table.time("inspect", lambda size: [RTSCOPE, "inspect", by_size[size]])
    table.time("doctor, which has no input", lambda size: [RTSCOPE, "doctor"])
