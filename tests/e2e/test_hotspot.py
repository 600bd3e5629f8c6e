"""Stock JVMs, against their own logs from the same run."""
import json
import re

import pytest

import targets
from harness import checked, from_conda, process_of, rtscope, wait_until

COLLECTORS = ["Serial", "Parallel", "G1", "Z", "Shenandoah"]
GC_SAFEPOINT = (r'Safepoint "(?:Gen|Serial|Parallel|G1|Z[A-Z]|Shenandoah)'
                r".*Reaching safepoint: (\d+) ns.*Total: (\d+) ns")


@pytest.mark.accuracy
@pytest.mark.parametrize("jdk", ["debian", "conda"])
@pytest.mark.parametrize("collector", COLLECTORS)
def test_against_the_log(tmp_path, jdk, collector):
    command = from_conda(targets.java, jdk, f"-XX:+Use{collector}GC",
                         "-Xlog:gc*,safepoint:file=log::filecount=0")
    for _ in range(3):
        process = process_of(tmp_path, *command, 6)
        gc, log = process["gc"], (tmp_path / "log").read_text()
        safepoints = re.findall(GC_SAFEPOINT, log)
        assert process["complete"] and process["runtime"]["name"] == "hotspot"
        assert gc["count"] == len(set(re.findall(r"GC\((\d+)\)", log))) > 2
        assert gc["pause_count"] == len(safepoints)
        assert process["time"]["init"]["elapsed_ns"] > 0 < process["time"]["exit"]["elapsed_ns"]
        reaching, total = (sum(int(ns) for ns in column) for column in zip(*safepoints))
        allowed = max(0.03 * total, 5000 * len(safepoints))
        errors = [gc["pause_ns"]["total"] - total, gc["phases"][0]["elapsed_ns"] - reaching]
        if max(map(abs, errors)) <= allowed:
            return
    pytest.fail(f"{errors} ns off {total} in {len(safepoints)} pauses")


@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_kinds_and_heap(tmp_path, collector):
    command = targets.java("debian", f"-XX:+Use{collector}GC", "-Xlog:gc:file=log")
    gc = process_of(tmp_path, *command, 10)["gc"]
    lines = re.findall(r"Pause (Young|Full).* (\d+)M->(\d+)M", (tmp_path / "log").read_text())
    counts = {generation["name"]: generation["count"] for generation in gc["generations"]}
    kinds = [line[0] for line in lines]
    assert (counts["young"], counts["full"]) == (kinds.count("Young"), kinds.count("Full"))
    logged = [int(megabytes) for megabytes in lines[-1][1:]]
    assert [gc["before_bytes"] >> 20, gc["live_bytes"] >> 20] == pytest.approx(logged, abs=1)


def test_class_loads_and_compiles(tmp_path):
    command = targets.java("debian", "-Xbatch", "-Xlog:class+load:file=log", "-XX:+PrintCompilation")
    result = rtscope("run", "--format", "cacao", "--", *command, 2, cwd=tmp_path)
    loads = len((tmp_path / "log").read_text().splitlines())
    compiles = len(re.findall(r"^ +\d+ +\d+ [^n]{5} +\d +\S+::.*bytes\)$", result.stdout, re.M))
    assert re.search(rf"Number of class loads: +{loads}\n", result.stderr)
    assert re.search(rf"Time for compiling code: +[1-9]\d* ms \({compiles} times", result.stderr)


def test_attach_agrees_with_jstat(start):
    target = start(*targets.java("debian", "-XX:+UseSerialGC"), 10**6)

    def young_collections():
        table = rtscope("-gc", target.pid, program="jstat").stdout
        return int(dict(zip(*map(str.split, table.splitlines())))["YGC"]) if "YGC" in table else 0

    before = wait_until(young_collections)
    snapshot = json.loads(rtscope("attach", target.pid, "-d", "500ms", "-f", "json").stdout)
    assert 0 < checked(snapshot)["processes"][0]["gc"]["count"] <= young_collections() - before
