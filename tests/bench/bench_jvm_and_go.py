"""HotSpot and Go, beside bpftrace and libbpf-tools' javagc."""
import shutil
import subprocess
import time

import targets
from measuring import (ON_ONE_CPU, RTSCOPE, additions, heading, medians, run, seconds, show,
                       show_slowdown)


def beside(target, tracer):
    """Lets the tracer settle on the target, which then times a round of its work."""
    def measure():
        watcher = tracer and subprocess.Popen(list(map(str, tracer(target.pid))),
                                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(1 if watcher else 0)
        assert not watcher or watcher.poll() is None
        print(file=target.stdin, flush=True)
        took = float(target.stdout.readline())
        if watcher:
            watcher.terminate()
            watcher.wait()
        return took / 1000
    return measure


def compare(name, command, **peers):
    tracers = {"bare": None, "rtscope": lambda pid: [RTSCOPE, "attach", pid], **peers}
    with subprocess.Popen([*ON_ONE_CPU, *map(str, command)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as target:
        target.stdout.readline()
        took = additions(7, **{key: beside(target, tracer) for key, tracer in tracers.items()})
    heading(f"Time added to each {name} ({took['bare']:.1f} us bare)")
    for peer in peers:
        show(peer, took[peer], "us")
    show(f"rtscope, {name}", took["rtscope"], "us", at_most=min(took[peer] for peer in peers))


def bench_jvm_collection(scratch):
    home = shutil.copytree("/usr/lib/jvm/default-java", scratch / "jdk", ignore_dangling_symlinks=True)
    run(home / "bin/javac", "-d", scratch, targets.SOURCES / "YoungLoop.java")
    probe = f"usdt:{home}/lib/server/libjvm.so"
    script = (f"{probe}:hs_private:safepoint__begin {{ @start = nsecs }} "
              f"{probe}:hotspot:mem__pool__gc__end {{ @used[str(arg0), str(arg2)] = max(arg5) }} "
              f"{probe}:hs_private:safepoint__end {{ @pauses = hist(nsecs - @start) }}")
    compare("young collection of HotSpot's Serial",
            [home / "bin/java", "-XX:+UseSerialGC", "-Xmn1m", "-cp", scratch, "YoungLoop"],
            bpftrace=lambda pid: ["bpftrace", "-p", pid, "-e", script],
            javagc=lambda pid: ["/usr/sbin/javagc", "-t", "0", "-p", pid])


def bench_go_cycle(scratch):
    program = shutil.copy(targets.go("cycle_loop", "plain", []), scratch)
    probe = f'uprobe:{program}:"runtime.'
    script = (f'{probe}stopTheWorldWithSema" {{ @start = nsecs }} '
              f'{probe}gcMarkTermination" {{ @cycles++ }} '
              f'{probe}startTheWorldWithSema" {{ @pauses = hist(nsecs - @start) }}')
    compare("cycle of Go", [program],
            bpftrace=lambda pid: ["bpftrace", "-e", script])


def bench_jvm_and_go_work(scratch):
    heading("Allocation-heavy work")
    show_slowdown("HotSpot", *targets.java("debian", "-XX:+UseSerialGC"), 100, rounds=25)
    show_slowdown("Go", targets.go("churn", "plain", []), 500)
    heading("Recognising a runtime: all of `rtscope inspect`")
    files = {"libjvm.so": "/usr/lib/jvm/default-java/lib/server/libjvm.so", "the go tool": "/usr/bin/go"}
    for name, path in files.items():
        took = medians(9, it=lambda: seconds(RTSCOPE, "inspect", path))["it"]
        show(name, took * 1000, "ms", at_most=50)
