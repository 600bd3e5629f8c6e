"""rtscope on GHC programs, beside `+RTS -s`, bpftrace and an empty probe."""
import re

import targets
from measuring import (EMPTY_PROBE, RTSCOPE, additions, heading, medians, peak_kib, run, seconds, show,
                       sites)


def bpftrace(program, *arguments):
    """What someone would write for the same figures. It needs symbols, so `program` has them."""
    script = (f"uprobe:{program}:stat_startGC {{ @start[tid] = nsecs }} "
              f"uprobe:{program}:stat_endGC {{ $ns = nsecs - @start[tid]; @pauses = hist($ns); "
              "@total[arg5] = sum($ns); @longest = max($ns); @copied = sum(arg3) }")
    return ["bpftrace", "-e", script, "-c", " ".join(map(str, (program, *arguments)))]


def microseconds_each(*command):
    return lambda: float(re.search(r"^\d+\.\d+$", run(*command).stdout, re.M)[0]) / 1000


def bench_collection(scratch):
    for way in ("plain", "threaded"):
        program = targets.minor_loop(way)
        loop = [program, 100000]
        added = additions(
            15, microseconds_each(*loop), flag=microseconds_each(*loop, "+RTS", "-s"),
            rtscope=microseconds_each(RTSCOPE, "run", *loop),
            empty=microseconds_each(EMPTY_PROBE, program, *sites(program, "collection ends"), *loop),
            bpftrace=microseconds_each(*bpftrace(program, 20000)))
        heading(f"Time added to each minor collection, {way} RTS ({added['bare']:.2f} us bare)")
        show("an empty probe on the same site", added["empty"], "us")
        show("rtscope", added["rtscope"], "us")
        show("+RTS -s", added["flag"], "us")
        show("bpftrace", added["bpftrace"], "us")
        show(f"rtscope / +RTS -s, {way}", added["rtscope"] / added["flag"], at_most=0.6)
        show(f"rtscope / bpftrace, {way}", added["rtscope"] / added["bpftrace"], at_most=1 / 6)


def bench_start(scratch):
    program = targets.minor_loop("plain")
    ours, theirs = [RTSCOPE, "run", program, 0], bpftrace(program, 0)
    took = medians(11, rtscope=lambda: seconds(*ours), bpftrace=lambda: seconds(*theirs))
    heading("Start to exit, around a trivial program")
    show("rtscope", took["rtscope"] * 1000, "ms")
    show("bpftrace", took["bpftrace"] * 1000, "ms")
    show("rtscope / bpftrace, time", took["rtscope"] / took["bpftrace"], at_most=1 / 8)
    # The front process does no more than --version does. Pages that the two share count twice.
    memory = peak_kib(*ours) + peak_kib(RTSCOPE, "--version"), peak_kib(*theirs)
    show("rtscope, both of its processes", memory[0] / 1024, "MiB")
    show("bpftrace", memory[1] / 1024, "MiB")
    show("rtscope / bpftrace, memory", memory[0] / memory[1], at_most=1 / 4)


def bench_finding_sites(scratch):
    heading("Finding the sites in a stripped program: all of `rtscope inspect`")
    programs = {"Debian's pandoc": "/usr/bin/pandoc", "Debian's shellcheck": "/usr/bin/shellcheck"}
    try:
        programs["conda-forge's pandoc"] = targets.conda("pandoc") / "pandoc"
    except targets.Unavailable as reason:
        print(f"  {reason}")
    for name, path in programs.items():
        took = medians(9, it=lambda: seconds(RTSCOPE, "inspect", path))["it"]
        show(name, took * 1000, "ms", at_most=50)


def bench_memory(scratch):
    heading("Collector memory at 5,000,000 collections, over that at 1,000,000, when rings have filled")
    program = targets.minor_loop("plain")
    for name in ("ghc", "ghc-verbose"):
        few, many = (peak_kib(RTSCOPE, "run", "-f", name, "-o", "/dev/null", program, count)
                     for count in (1000000, 5000000))
        show(f"{name} ({many / 1024:.1f} MiB)", many / few, at_most=1.05)


def bench_real_work(scratch):
    heading("Elapsed time under `rtscope run`, over that without")
    text = targets.markdown(scratch / "in.md", 3000)
    jobs = {"pandoc": ["/usr/bin/pandoc", text, "-o", scratch / "out.html"],
            "200 short Haskell processes": [
                "sh", "-c", f"for i in $(seq 200); do {targets.workload('plain')} light 50000; done"],
            "2,000 runs of /bin/true": ["sh", "-c", "for i in $(seq 2000); do /bin/true; done"]}
    for name, job in jobs.items():
        took = medians(5, bare=lambda: seconds(*job), ours=lambda: seconds(RTSCOPE, "run", *job))
        show(f"{name} ({took['bare']:.2f} s)", took["ours"] / took["bare"])
