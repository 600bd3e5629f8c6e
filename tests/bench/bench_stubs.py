"""What the probe header costs: unwatched, for each hit, and on a live scheduler."""
import json
import os
import re
import subprocess
import time

import targets
from measuring import EMPTY_PROBE, RTSCOPE, heading, medians, run, seconds, show

STUBS = targets.ROOT / "build/runtime-stubs"
PROBE_LOOP = targets.ROOT / "build/tests/programs/probe_loop"
BUILDS = {"bare": "-bare", "probes": "", "counters": "-counters-only"}
WORK = {"gengc": 30000, "sched": 60000, "vm": 6, "phased": 400000}
LIVE_SECONDS = 8  # so that the collector's start, on the same cores, is a small part

# For each kind of hit: its probes, and what bpftrace needs to keep the same aggregates.
HITS = {
    "pop": {"sched_pop": "@run[arg0, arg1] = count(); @attempts[arg0, arg1] = sum(arg2); "
                         "@local_attempts[arg0, arg1] = sum(arg3); @local[arg0, arg1] = sum(arg4); "
                         "@migrations[arg0, arg1] = sum(arg5)"},
    "counter": {"record__counter": "@count = count(); @value = sum(arg0)"},
    "distribution": {"record__distribution": "@value = sum(arg0); @buckets = hist(arg0)"},
    "span": {"begin__span": "@start[tid] = nsecs",
             "end__span": "@count = count(); @elapsed = sum(nsecs - @start[tid])"},
    "collection": {"gc_begin": "@start[tid] = nsecs",
                   "gc_end": "$ns = nsecs - @start[tid]; @count[arg0] = count(); "
                             "@total[arg0] = sum($ns); @longest[arg0] = max($ns); @pauses = hist($ns); "
                             "@allocated = sum(arg1); @copied = sum(arg2); @live = max(arg3); "
                             "@slop = max(arg4)"}}


def instructions(*command):
    result = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", *command)
    return int(re.search(r"Collected : (\d+)", result.stderr)[1])


def bench_unwatched(scratch):
    for name, work in WORK.items():
        commands = {build: [STUBS / f"{name}{suffix}", "--threads=1", f"--work={work}"]
                    for build, suffix in BUILDS.items()}
        counts = {build: instructions(*command) for build, command in commands.items()}
        took = medians(15, **{build: lambda command=command: seconds(*command)
                              for build, command in (commands | {"again": commands["bare"]}).items()})
        heading(f"{name}, unwatched: added to the bare build's {counts['bare']:,} instructions "
                f"and {took['bare'] * 1000:.0f} ms")
        for what, figures in (("instructions", counts), ("time", took)):
            added = {build: 100 * (figure / figures["bare"] - 1) for build, figure in figures.items()}
            show(f"{name}: counters, {what}", added["counters"], "%")
            show(f"{name}: probes, {what}", added["probes"], "%", at_most=0.5)
        show("noise: the bare build's time, measured again", 100 * (took["again"] / took["bare"] - 1),
             "%")
        show(f"{name}: probes / counters, instructions", counts["probes"] / counts["counters"],
             at_most=1)


def offsets_of(probes):
    rows = [line.split() for line in run(RTSCOPE, "inspect", PROBE_LOOP).stdout.splitlines()]
    return ",".join(row[0] for row in rows if row[1:] and row[1] in probes)


def nanoseconds_each(*command):
    return lambda: float(re.search(r"^\d+\.\d+$", run(*command).stdout, re.M)[0])


def bench_each_hit(scratch):
    for kind, probes in HITS.items():
        script = " ".join(f"usdt:{PROBE_LOOP}:rtscope:{probe} {{ {action} }}"
                          for probe, action in probes.items())
        heading(f"Each hit of {' and '.join(probes)}")
        for threads, cores in ((1, "one core"), (2, "two cores")):
            loop = [PROBE_LOOP, kind, threads, 60000]
            took = medians(
                3, empty=nanoseconds_each(EMPTY_PROBE, PROBE_LOOP, offsets_of(probes), *loop),
                rtscope=nanoseconds_each(RTSCOPE, "run", "--with", "sched,counters", *loop),
                bpftrace=nanoseconds_each("bpftrace", "-e", script, "-c", " ".join(map(str, loop))))
            for name, ns in took.items():
                show(f"{name}, {cores}", ns, "ns")
            show(f"the floor: empty / bpftrace, {cores}", took["empty"] / took["bpftrace"])
            show(f"{kind}: rtscope / empty, {cores}", took["rtscope"] / took["empty"], at_most=1.2)
            show(f"{kind}: rtscope / bpftrace, {cores}", took["rtscope"] / took["bpftrace"],
                 at_most=0.65)


def live_scheduler(scratch, threads, *options):
    """Runs, watched if there are options. Gives its counters and the window's."""
    counters = scratch / "counters.json"
    with subprocess.Popen([STUBS / "sched-counted", f"--threads={threads}", f"--seconds={LIVE_SECONDS}"],
                          stdout=subprocess.DEVNULL,
                          env=os.environ | {"COUNTERS_FILE": str(counters)}) as target:
        time.sleep(0.02)
        seen = options and json.loads(run(RTSCOPE, "attach", target.pid, "--format", "json", "--with",
                                          "sched,io", *options).stdout)["processes"][0]
    rows = json.loads(counters.read_text())["processors"]
    return {key: sum(row[key] for row in rows) for key in rows[0] if key != "cluster"}, seen


def bench_max_overhead(scratch):
    threads, errors, shares = 2, [], []

    def watched():
        truth, seen = live_scheduler(scratch, threads, "--max-overhead", "2%")
        ours = seen["sched"]
        shares.append(seen["cost"]["counted_share"])
        errors.extend(abs(ratio / (truth[top] / truth[bottom]) - 1) for ratio, top, bottom in (
            (ours["push"]["attempts"] / ours["scheduled"], "push_attempts", "pushes"),
            (ours["push"]["local_attempts"] / ours["push"]["local"], "local_push_attempts",
             "local_pushes"),
            (ours["pop"]["attempts"] / ours["run"], "pop_attempts", "pops"),
            (ours["pop"]["local_attempts"] / ours["pop"]["local"], "local_pop_attempts", "local_pops")))
        return truth["pops"]

    def alone():
        return live_scheduler(scratch, threads)[0]["pops"]

    done = medians(5, alone=alone, watched=watched, again=alone)
    unlimited = live_scheduler(scratch, threads, "--max-overhead", "100%")[0]["pops"]
    heading(f"Attached to a scheduler that runs {done['alone'] / LIVE_SECONDS:,.0f} threads a second")
    show("noise: work lost with no watcher at all", 100 * (1 - done["again"] / done["alone"]), "%")
    show("work lost with no limit", 100 * (1 - unlimited / done["alone"]), "%")
    show("work lost with --max-overhead 2%", 100 * (1 - done["watched"] / done["alone"]), "%", at_most=2)
    show("time that the counts cover", 100 * sum(shares) / len(shares), "%")
    show("worst error in an average probe length", 100 * max(errors), "%", at_most=5)
