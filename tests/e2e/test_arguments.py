"""Probe arguments in awkward places, and false ones."""
import re
from pathlib import Path

import pytest

import stock
import targets
from harness import process_of, refusal, rtscope, tell, wait_until
from hosts import Host
from stock_checks import by_kind, measure

SCRIPT = targets.ROOT / "build/tests/programs/probe_script"


def build(tmp_path, *arguments):
    targets.call("cc", "-O2", f"-I{targets.ROOT}/probes/include", *arguments, "-o", "program",
                 cwd=tmp_path)
    return tmp_path / "program"


def reasons(program):
    """The argument that `inspect` blames, for each probe that has one."""
    return dict(re.findall(r"Not measured: .* of (\w+): (\S+)", rtscope("inspect", program).stdout))


@pytest.mark.parametrize("flags, unknown", [
    (["-no-pie"], []), (["-pie"], ["absolute"]), (["-no-pie", "-s"], ["absolute", "by_symbol"]),
    (["-no-pie", "namesake.c"], ["absolute", "by_symbol"])], ids=str)
def test_each_form_is_read_or_null_with_the_reason(tmp_path, flags, unknown):
    (tmp_path / "namesake.c").write_text("__attribute__((used)) static long table[4] = {7, 7, 7};")
    program = build(tmp_path, *flags, targets.SOURCES / "operands.c")
    process = process_of(tmp_path, program, options=["--with", "sched,io,counters"])
    unknown = [*unknown, "in_vector", "per_thread"]
    sums = dict.fromkeys(["indexed", "displaced", "unscaled", "baseless", "absolute"], 4321)
    assert {metric["name"]: metric["value"] for metric in process["metrics"]} == (
        sums | {"by_symbol": 1200, "scattered": 4 + 4321 + 80} | dict.fromkeys(unknown))
    gc = process["gc"]
    assert process["complete"] and gc["count"] == 8
    assert (gc["allocated_bytes"], gc["max_live_bytes"], gc["copied_bytes"]) == (20 + 4321, 4000, None)
    assert (process["sched"]["halts"], process["io"]["external_flushes"]) == (None, 4)
    assert (process["sparks"]["total"], process["sparks"]["dud"]) == (None, 8)
    blamed = reasons(program)
    assert set(blamed) == {"gc_end", "sched_halt", "sparks", *(f"record__{name}" for name in unknown)}
    assert (blamed["gc_end"], blamed["record__per_thread"]) == ("-8@%xmm0", "-8@%fs:16")


def runtime(tmp_path, body):
    (tmp_path / "main.c").write_text(f"#include <rtscope.h>\nint main(void) {{ {body}; return 0; }}\n")
    return build(tmp_path, "main.c")


def test_a_sum_of_two_probes_is_null_without_either(tmp_path):
    program = runtime(tmp_path, "RTS_GC_BEGIN(); RTS_GC_END(0, 5, 6, 7, 8); "
                                "RTS_PROBE_(allocated, -8@%%xmm1, )")
    gc = process_of(tmp_path, program)["gc"]
    assert (gc["allocated_bytes"], gc["copied_bytes"]) == (None, 6)


def test_cpython_loses_only_the_figure_that_cannot_be_read(tmp_path):
    python = tmp_path / "python3"
    python.write_bytes(re.sub(rb"(python\0gc__done\0-?8@)[^\0]{3}", rb"\1%ah",
                              Path(stock.PYTHON).read_bytes()))
    python.chmod(0o755)
    process, own = measure(tmp_path, python, "-I", "-S", targets.SOURCES / "cycles.py", 30000)
    assert list(by_kind(process).values()) == own["counts"]
    assert process["gc"]["freed_objects"] is None
    assert "argument of gc__done" in rtscope("inspect", python).stdout


@pytest.mark.unprivileged
@pytest.mark.parametrize("probe, cause", [
    ("gc_end, -8@%%xmm0 -8@$1 -8@$1 -8@$1 -8@$1", "generation"), ("task_end, -8@%%xmm0", "%xmm0")])
def test_a_runtime_with_nothing_left_to_measure_is_refused(tmp_path, probe, cause):
    refusal(rtscope("inspect", runtime(tmp_path, f"RTS_PROBE_({probe}, )")), cause)


def test_names_in_pages_that_were_never_loaded(tmp_path):
    program = build(tmp_path, targets.SOURCES / "cold_names.c")
    process = process_of(tmp_path, program, options=["--with", "sched"])
    assert [row["cluster"] for row in process["processors"]] == ["const", "data"]


def test_false_arguments_spoil_no_other_process(tmp_path):
    """The liar opens more spans than the kernel has rows, and stays to hold them."""
    with Host(tmp_path) as host:
        program = host.copy(SCRIPT, "script")
        liar = host.start(program, "-")
        tell(liar, "gc /gc")
        server = host.serve()
        wait_until(lambda: server.total("processes") == 1)
        tell(liar, f"gc /gc=1000 gc /gc=-2 gc /gc-sized=-9 gc /gc-sized={1 << 55} worker /worker=-4 gc")
        for first in range(0, 70000, 14):
            tell(liar, " ".join(f"fiber={fiber}" for fiber in range(first, first + 14)))
        host.run(program, *"init /init collect=5 outer /outer fiber=1 /fiber=1 inner /inner".split())
        false, true = server.snapshot()["processes"]
    assert (true["complete"], true["lost_events"], true["unmatched_events"]) == (True, 0, 0)
    assert (true["gc"]["count"], true["gc"]["allocated_bytes"]) == (5, 5000)
    assert [metric["count"] for metric in true["metrics"] if metric["kind"] == "span"] == [2, 1]
    assert false["pid"] == liar.inner and false["lost_events"] > 30000


def test_spans_that_end_give_their_rows_back(tmp_path):
    steps = "".join(f"fiber={fiber} /fiber={fiber}\n" for fiber in range(40000))
    (tmp_path / "steps").write_text(steps)
    process = process_of(tmp_path, "sh", "-c", f"exec {SCRIPT} - <steps >/dev/null")
    assert process["complete"] and process["metrics"][0]["count"] == 40000
