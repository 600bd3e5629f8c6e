"""Stock Go programs, against the runtime's own figures."""
import json
import re

import pytest

import targets
from harness import checked, from_conda, refusal, rtscope

BUILDS = {"stripped": ["-ldflags=-s -w"], "pie": ["-buildmode=pie"],
          "cgo-pie": ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"]}


def stripped():
    return targets.go("churn", "stripped", BUILDS["stripped"])


def measured(program, *arguments, options=()):
    result = rtscope("run", "--format", "json", *options, program, *arguments)
    (process,) = checked(json.loads(result.stderr))["processes"]
    assert process["complete"] and process["runtime"]["name"] == "go"
    return process, [int(word) for word in result.stdout.split()]


@pytest.mark.accuracy
@pytest.mark.parametrize("compiler", ["debian", "conda"])
@pytest.mark.parametrize("build", BUILDS)
def test_cycles_pauses_and_live_heap(compiler, build):
    program = from_conda(targets.go, "churn", build, BUILDS[build], compiler)
    for _ in range(3):
        process, (cycles, paused, heap, allocated) = measured(program, 200)
        gc = process["gc"]
        assert gc["count"] == cycles > 20 and gc["pause_count"] == 2 * cycles
        assert gc["live_bytes"] == pytest.approx(heap, rel=0.01)
        assert gc["allocated_bytes"] == allocated
        error = abs(gc["pause_ns"]["total"] - paused)
        if error <= max(0.03 * paused, 5000 * gc["pause_count"]):
            return
    pytest.fail(f"pauses of {gc['pause_ns']['total']} ns, not {paused}")


def test_goroutine_runs_against_the_execution_trace(tmp_path):
    program = stripped()
    process, _ = measured(program, 200, tmp_path / "trace", options=["--with", "sched"])
    dump = rtscope("tool", "trace", "-d", tmp_path / "trace", program="/usr/bin/go")
    traced = len(re.findall(r"^\d+ GoStart", dump.stdout, re.M))
    sched = process["sched"]
    # The trace misses what runs before it starts and after it stops.
    assert traced > 1600 and sched["run"] == pytest.approx(traced, abs=50)
    assert 0 < sched["steals"] < sched["run"] and 0 < sched["wakes"] <= sched["halts"]


def test_the_cfa_report():
    report = rtscope("run", "--format", "cfa", stripped(), 20).stderr
    assert re.search(r"total threads +: +[\d,]+run", report) and "steals" in report


@pytest.mark.parametrize("compiler", ["debian", "conda"])
@pytest.mark.parametrize("way", ["run", "exec"])
def test_what_it_starts_after_it_was_set_free_is_seen_whole(compiler, way):
    spawner = from_conda(targets.go, "spawner", "stripped", BUILDS["stripped"], compiler)
    result = rtscope("run", "-f", "json", spawner, way, targets.minor_loop("plain"), 100)
    assert result.stdout.startswith("false\n")
    (child,) = [process for process in checked(json.loads(result.stderr))["processes"]
                if process["runtime"]["name"] == "ghc"]
    assert child["complete"] and child["gc"]["count"] == 101


def test_attach(start):
    target = start(stripped(), 10**6)
    snapshot = json.loads(rtscope("attach", target.pid, "-d", "300ms", "-f", "json").stdout)
    assert checked(snapshot)["processes"][0]["gc"]["count"] > 0 and target.poll() is None


@pytest.mark.unprivileged
def test_a_version_outside_the_range_is_refused(tmp_path):
    program = tmp_path / "future"
    program.write_bytes(stripped().read_bytes().replace(b"go1.19", b"go1.99"))
    refusal(rtscope("inspect", program), "Go 1.99")
