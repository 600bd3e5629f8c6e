"""`top` and `serve` at scale, each in a PID namespace of its own."""
import contextlib
import fcntl
import os
import pty
import re
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

import targets
from harness import tell
from hosts import Host
from measuring import ON_ONE_CPU, RTSCOPE, heading, medians, show

SCRAPE_SECONDS = 15
QUIET = ["+RTS", "-V0", "-A64k", "-RTS"]  # no timer, and a small heap


def crowd(host, program, count):
    process = host.start(host.load, "crowd", count, program, "-", *QUIET)
    tell(process, "major 1")
    return process


def scrape_ms(server):
    return server.seconds_for("/metrics") * 1000


def cpu_seconds(server):
    return int(Path(f"/proc/{server.process.outer}/schedstat").read_text().split()[0]) / 1e9


def descriptors(server):
    return list(Path(f"/proc/{server.process.outer}/fdinfo").iterdir())


def mebibytes(server):
    """Its resident memory, and what the kernel says that its maps and programs take."""
    kernel = 0
    for entry in descriptors(server):
        with contextlib.suppress(OSError):
            kernel += sum(map(int, re.findall(r"^memlock:\s+(\d+)", entry.read_text(), re.M)))
    return server.resident_kib() / 1024, kernel / 2 ** 20


def bench_crowds(scratch):
    for count in (10, 100, 1000):
        with Host(scratch) as host:
            program = host.copy(targets.workload("plain"))
            present = crowd(host, program, count // 2)
            server = host.serve()
            later = crowd(host, program, count // 2)
            before = server.total("gc_collections_total")
            scrapes = []
            for _ in range(9):
                for process in (present, later):
                    tell(process, "minor 20 major 1")
                scrapes.append(scrape_ms(server))
            heading(f"{count:,} processes, half of them started before `serve`")
            show(f"collections miscounted, of {count * 9 * 21:,}",
                 abs(server.total("gc_collections_total") - before - count * 9 * 21), at_most=0)
            is_largest = count == 1000
            show(f"a scrape at {count:,}", statistics.median(scrapes), "ms",
                 at_most=50 if is_largest else None)
            if not is_largest:
                continue
            began, cpu = time.monotonic(), cpu_seconds(server)
            time.sleep(SCRAPE_SECONDS)
            scrape_ms(server)
            show("collector CPU, scraped every 15 s",
                 100 * (cpu_seconds(server) - cpu) / (time.monotonic() - began), "%", at_most=1)
            resident, kernel = mebibytes(server)
            # Thread storage is charged to no map.
            threads = count * 4096 / 2 ** 20
            show(f"memory ({resident:.1f} MiB resident, {kernel:.1f} in maps)",
                 (resident + kernel + threads) * 2 ** 20 / 1e6, "MB", at_most=64)


def bench_hit(scratch):
    """Two hosts side by side, each with its own copies, so that rounds can alternate."""
    with contextlib.ExitStack() as stack:
        loops = {}
        for name, others in (("one", 0), ("thousand", 999)):
            (scratch / name).mkdir()
            host = stack.enter_context(Host(scratch / name))
            program = host.copy(targets.workload("plain"))
            server = host.serve()
            if others:
                crowd(host, program, others)
            loops[name] = host.start(program, "-", *QUIET)
            tell(loops[name], "sleep 500")
            assert server.total("processes") == others + 1
        (scratch / "bare").mkdir()
        host = stack.enter_context(Host(scratch / "bare"))
        loops["bare"] = host.start(host.copy(targets.workload("plain")), "-", *QUIET)

        def microseconds_each(process):
            began = time.perf_counter()
            tell(process, "minor 20000")
            return (time.perf_counter() - began) / 20000 * 1e6

        took = medians(21, **{name: lambda process=process: microseconds_each(process)
                              for name, process in loops.items()})
    heading(f"Time added to each minor collection ({took['bare']:.2f} us bare)")
    show("with 1 process", took["one"] - took["bare"], "us")
    show("with 1,000", took["thousand"] - took["bare"], "us")
    show("cost of a hit at 1,000 / at 1",
         (took["thousand"] - took["bare"]) / (took["one"] - took["bare"]), at_most=1.2)


def seconds_to_first_screen(host):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
    began = time.perf_counter()
    top = subprocess.Popen(list(map(str, [*host.enter, RTSCOPE, "top"])), stdin=theirs,
                           stdout=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    screen = b""
    while b"100 running" not in screen or b"workload" not in screen:
        screen += os.read(ours, 65536)
    took = time.perf_counter() - began
    os.write(ours, b"q")
    top.wait()
    os.close(ours)
    return took


def bench_first_screen(scratch):
    with Host(scratch) as host:
        crowd(host, host.copy(targets.workload("plain")), 100)
        heading("`top` with 100 processes")
        show("from its start to the first figures",
             medians(5, it=lambda: seconds_to_first_screen(host))["it"], "s", at_most=1)


def bench_bystanders(scratch):
    loads = {"a fork, exec and exit": ["spawn", 200, "/bin/true"], "a context switch": ["switch", 50000]}
    for options in ([], ["--with", "causes"]):
        ratios = {name: [] for name in loads}
        with Host(scratch) as host:
            crowd(host, host.copy(targets.workload("plain")), 10)

            def measure():
                return {name: min(float(host.run(*ON_ONE_CPU, host.load, *load).stdout)
                                  for _ in range(3)) for name, load in loads.items()}

            for _ in range(21):
                bare = measure()
                server = host.serve(*options)
                for name, watched in measure().items():
                    ratios[name].append(watched / bare[name])
                server.stop()
        heading(f"What a process with no runtime pays under `{' '.join(['serve', *options])}`")
        for name in loads:
            show(f"{name} ({bare[name] / 1000:.2f} us bare)",
                 100 * (statistics.median(ratios[name]) - 1), "%", at_most=None if options else 2)


def bench_churn(scratch):
    with Host(scratch) as host:
        program = host.copy(targets.workload("plain"))
        crowd(host, program, 1)
        server = host.serve()

        def churn(count):
            for spawner in [host.start(host.load, "spawn", count // 2, program, "minor", "2",
                                       *QUIET) for _ in range(2)]:
                assert spawner.wait() == 0
            scrape_ms(server)
            return sum(mebibytes(server)), len(descriptors(server))

        early, late = churn(10000), churn(90000)
        heading("After 100,000 short-lived processes, beside after 10,000")
        show(f"memory ({late[0]:.1f} MiB)", late[0] / early[0], at_most=1.05)
        show(f"descriptors gained ({late[1]})", late[1] - early[1], at_most=0)
        show("processes missed or incomplete", 100000 - server.total("processes_ended_total")
             + server.total("processes_incomplete_total"), at_most=0)
        show("collections miscounted", abs(server.total("gc_collections_total") - 300000),
             at_most=0)
        show("lost events", server.total("lost_events_total"), at_most=0)
