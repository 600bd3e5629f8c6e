"""rtscope on CPython, Ruby, Node, OCaml and Boehm programs, beside bpftrace on the same events."""
import os
import shutil
from pathlib import Path

import stock
import targets
from measuring import (ON_ONE_CPU, RTSCOPE, additions, heading, medians, run, seconds, show,
                       show_slowdown, sites)


def holder(program):
    """The file that has the runtime in it."""
    listing = run(RTSCOPE, "inspect", os.path.realpath(program)).stdout
    return Path(listing.partition(": ")[0])


def private(scratch, file):
    """bpftrace probes every process that runs a file, so it gets a copy."""
    return shutil.copy(file, scratch)


def each_ns(scratch, *command):
    """The programs time their own work, which leaves out what either tool takes to start."""
    settings = os.environ | {"LD_LIBRARY_PATH": str(scratch), "PYTHONHOME": "/usr"}
    return lambda: stock.own_figures(run(*ON_ONE_CPU, *command, env=settings).stdout)["each_ns"]


def compare(scratch, name, workload, tight, script):
    """Real work gives the slowdown. It is too uneven to give microseconds, so a loop of forced
    collections gives those, by its best batch."""
    heading(name)
    show_slowdown(name, *workload)
    theirs = ("bpftrace", "--unsafe", "-e", script, "-c", " ".join(map(str, tight)))
    added = additions(21, each_ns(scratch, *tight), bpftrace=each_ns(scratch, *theirs),
                      rtscope=each_ns(scratch, RTSCOPE, "run", "-o", os.devnull, "--", *tight))
    show("a forced collection, bare", added["bare"] / 1000, "us")
    show("added by bpftrace", added["bpftrace"] / 1000, "us")
    show(f"added by rtscope, {name}", added["rtscope"] / 1000, "us", at_most=added["bpftrace"] / 1000)


def pauses(begin, end, at_begin="", at_end=""):
    """What someone would write for the same figures."""
    return (f"{begin} {{ @start[tid] = nsecs; {at_begin} }} "
            f"{end} /@start[tid]/ {{ $ns = nsecs - @start[tid]; @start[tid] = 0; "
            f"@pauses = hist($ns); @total = sum($ns); @longest = max($ns); {at_end} }} ")


def calls(file, function, at_end):
    return pauses(f"uprobe:{file}:{function}", f"uretprobe:{file}:{function}", at_end=at_end)


def bench_cpython(scratch):
    python = private(scratch, os.path.realpath(stock.PYTHON))
    command = [python, "-S", targets.SOURCES / "cycles.py"]
    compare(scratch, "CPython", [*command, 1500000], [*command, 200, "tight"],
            pauses(f"usdt:{python}:python:gc__start", f"usdt:{python}:python:gc__done",
                   "@kind[tid] = arg0", "@kinds[@kind[tid]] = stats($ns); @objects = sum(arg0)"))


def bench_ruby(scratch):
    """Ruby's notes miss a part of its pauses, so bpftrace is given the sites that rtscope found."""
    library = private(scratch, holder("/usr/bin/ruby"))
    ends = [",".join(f"uprobe:{library}:{site}" for site in sorted(set(sites(library, name))))
            for name in ("gc_enter", "gc_exit")]
    command = ["/usr/bin/ruby", "--disable-gems", targets.SOURCES / "churn.rb"]
    compare(scratch, "Ruby", [*command, 600000], [*command, 10, "tight"],
            pauses(*ends, at_end='@kinds[reg("ip")] = stats($ns)'))


def bench_node(scratch):
    node = Path(shutil.which("node"))
    file = private(scratch, holder(node))
    program = file if holder(node) == node.resolve() else node
    script = targets.SOURCES / "churn.js"
    tracer = f"uprobe:{file}:_ZN2v88internal8GCTracer"
    compare(scratch, "Node", [program, script, 3000000], [program, "--expose-gc", script, 10],
            pauses(f"{tracer}20StartObservablePauseEv",
                   f"{tracer}16UpdateStatisticsENS0_16GarbageCollectorE",
                   at_end="@kinds[arg1] = stats($ns); @before = *(uint64 *)(arg0 + 56); "
                          "@live = max(*(uint64 *)(arg0 + 64)); @committed = *(uint64 *)(arg0 + 80)"))


def bench_ocaml(scratch):
    program = private(scratch, stock.ocaml("native"))
    compare(scratch, "OCaml", [program, 200000], [program, 200, "tight"],
            calls(program, "caml_empty_minor_heap", "@minor = stats($ns)")
            + calls(program, "caml_major_collection_slice", "@slices = stats($ns)"))


def bench_ocaml5(scratch):
    """Here `Gc.minor` runs a slice too, so a forced collection is two pauses."""
    try:
        program = private(scratch, stock.ocaml5("native"))
    except targets.Unavailable as reason:
        print(f"  {reason}")
        return
    compare(scratch, "OCaml 5", [program, 200000], [program, 200, "tight"],
            calls(program, "caml_empty_minor_heaps_once", "@minor = stats($ns)")
            + calls(program, "caml_major_collection_slice", "@slices = stats($ns)"))


def bench_boehm(scratch):
    """The function has no symbol, so bpftrace is given the address that rtscope found."""
    library = private(scratch, holder(stock.boehm()))
    compare(scratch, "Boehm", [stock.boehm(), 400000, 0], [stock.boehm(), 10, 0, "tight"],
            calls(library, sites(library, "GC_try_to_collect_inner")[0], "@count = count()"))


def bench_recognition(scratch):
    heading("Recognising a runtime: all of `rtscope inspect`")
    programs = {"CPython": stock.PYTHON, "Ruby": "/usr/bin/ruby", "Node": shutil.which("node"),
                "OCaml": stock.ocaml("native"), "Boehm": stock.boehm()}
    try:
        programs["conda-forge's CPython"] = targets.conda("python") / "python3"
        programs["conda-forge's Node"] = targets.conda("nodejs") / "node"
        programs["conda-forge's OCaml 5"] = stock.ocaml5("native")
    except targets.Unavailable as reason:
        print(f"  {reason}")
    for name, program in programs.items():
        file = holder(program)
        took = medians(9, it=lambda: seconds(RTSCOPE, "inspect", file))["it"]
        show(f"recognising {name}", took * 1000, "ms", at_most=50)
