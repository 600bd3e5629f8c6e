"""What every benchmark shares: interleaved runs, and a table of results beside their targets."""
import json
import os
import re
import statistics
import subprocess
import tempfile
import time

import targets

RTSCOPE = targets.ROOT / "build/rtscope"
EMPTY_PROBE = targets.ROOT / "build/tests/bench/empty_probe"
ON_ONE_CPU = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
missed = []


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True,
                          **options)


def seconds(*command, **options):
    began = time.perf_counter()
    run(*command, **options)
    return time.perf_counter() - began


def usage(*command):
    """The elapsed seconds, and the largest resident size in KiB among the command's processes."""
    with tempfile.NamedTemporaryFile("r") as file:
        began = time.perf_counter()
        targets.call("/usr/bin/time", "-f", "%M", "-o", file.name, *command, stderr=subprocess.DEVNULL)
        return time.perf_counter() - began, int(file.read())


def peak_kib(*command):
    return usage(*command)[1]


def in_turn(rounds, contenders):
    """Runs each in turn, round after round, so that drift in the machine falls on all alike."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    return samples


def medians(rounds, **contenders):
    return {name: statistics.median(values) for name, values in in_turn(rounds, contenders).items()}


def additions(rounds, bare, **contenders):
    """The median of `bare`, and of what each adds to the bare run that follows it at once. That
    holds up where a shared machine changes speed by more than the difference."""
    def over_bare(measure):
        return lambda: measure() - bare()
    return medians(rounds, bare=bare, **{name: over_bare(each) for name, each in contenders.items()})


def show_slowdown(name, *job, rounds=15):
    """The job runs bare and under `run` at once on one CPU, so that the machine's changes of speed
    fall on both. Its CPU time includes the traps and the BPF programs."""
    timed = [*ON_ONE_CPU, "bash", "-c", '"$@" >/dev/null; times', "bash", *map(str, job)]
    ratios = []
    for _ in range(rounds):
        with tempfile.NamedTemporaryFile("r") as report:
            with subprocess.Popen([RTSCOPE, "run", "-f", "json", "-o", report.name, *timed],
                                  stdout=subprocess.PIPE, text=True) as watched:
                time.sleep(0.05)  # while rtscope starts
                outputs = run(*timed).stdout, watched.stdout.read()
            (process,) = json.load(report)["processes"]
        bare, ours = (sum(60 * int(minutes) + float(rest)
                          for minutes, rest in re.findall(r"(\d+)m([\d.]+)s", output)[2:])
                      for output in outputs)
        ratios.append(100 * (ours / bare - 1))
    error = 1.25 * statistics.stdev(ratios) / rounds ** 0.5
    show(f"slowdown, {name} ({process['gc']['count'] / bare:,.0f} a second; error {error:.1f})",
         statistics.median(ratios), "%", at_most=1)


def sites(program, event=""):
    """The file offsets of the probes that rtscope attaches by default."""
    return [line.split()[0] for line in run(RTSCOPE, "inspect", program).stdout.splitlines()
            if re.match(r"  0x", line) and event in line and "--with" not in line]


def heading(text):
    print(f"\n{text}", flush=True)


def judge(name, value, at_most):
    if value > at_most:
        missed.append(name)
    return "met" if value <= at_most else "MISSED"


def show(name, value, unit="", at_most=None):
    verdict = "" if at_most is None else f"target <= {at_most:.3g}: {judge(name, value, at_most)}"
    print(f"  {name:<52}{value:>10.3f} {unit:<5}{verdict}".rstrip(), flush=True)
