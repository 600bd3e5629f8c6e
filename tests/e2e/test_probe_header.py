"""The probe header: how it builds and installs, and what rtscope makes of its misuse."""
import json
import os
import re
import signal
import struct
import subprocess

import pytest

import targets
from harness import attach, process_of, refusal, rtscope, tell

INCLUDE = targets.ROOT / "probes/include"
EVERY_PROBE = targets.SOURCES / "every_probe.c"
SCRIPT = targets.ROOT / "build/tests/programs/probe_script"
EVERYTHING = ("--with", "sched,io,counters,collections")
STRICT = ("-Wall", "-Wextra", "-Werror")
COMPILERS = {"gcc": ("gcc", "-std=c11", "-Wpedantic"), "clang": ("clang", "-std=c11", "-Wpedantic"),
             "g++": ("g++", "-x", "c++", "-std=c++11"),
             "clang++": ("clang++", "-x", "c++", "-std=c++17")}
MS = 10 ** 6


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def build(output, *flags, compiler="gcc", source=EVERY_PROBE):
    targets.call(*COMPILERS[compiler], *STRICT, "-O2", f"-I{INCLUDE}", *flags, source, "-o", output)
    return output


def from_text(tmp_path, text, *flags):
    source = tmp_path / "program.c"
    source.write_text(text)
    return build(tmp_path / "program", *flags, source=source)


def metrics_of(process):
    return {metric["name"]: metric for metric in process["metrics"]}


def check_every_probe(process):
    assert (process["runtime"]["name"], process["runtime"]["version"]) == ("every", "0.9")
    assert process["complete"] and process["unmatched_events"] == 0
    gc, metrics = process["gc"], metrics_of(process)
    assert [generation["count"] for generation in gc["generations"]] == [0, 0, 1]
    assert [gc[f"{name}_bytes"] for name in ("allocated", "copied", "max_live", "max_slop")] == [
        4196, 7, 1 << 33, None]
    assert gc["census"]["large_object_bytes"] == 1 << 40
    assert gc["spins"] == [{"lock": "lock", "generation": 1, "step": None, "count": 1, "spins": 9}]
    assert (metrics["calls"]["label"], metrics["calls"]["value"]) == ("Calls, all told", 1)
    assert (metrics["arena"]["peak"], metrics["arena"]["value"]) == (4096, 4093)
    assert [(bucket["at_most"], bucket["count"]) for bucket in metrics["waits"]["buckets"]] == [
        (10, 0), (100, 1), (1000, 0), (None, 0)]
    assert metrics["parsing"]["count"] == metrics["request"]["count"] == 1
    assert {(row["cluster"], row["id"]) for row in process["processors"]} == {
        ("pool", 1), ("pool", None)}
    assert process["sched"]["pop"] == {"attempts": 10, "local_attempts": 3, "local": 1}
    assert [process["sched"][name] for name in ("halts", "cancels", "wakes", "exits")] == [1] * 4
    assert process["io"]["enter"] == {"calls": 1, "blocking": 0, "busy": 1}


@pytest.mark.parametrize("compiler, flags", [
    *((compiler, ()) for compiler in COMPILERS), ("gcc", ("-O0",)), ("clang++", ("-O0",)),
    ("gcc", ("-static", "-s")), ("clang", ("-static-pie", "-fPIE")), ("gcc", ("-flto", "-no-pie")),
    ("g++", ("-ffunction-sections", "-Wl,--gc-sections", "-s"))], ids=str)
def test_every_way_to_build_gives_the_same_figures(tmp_path, compiler, flags):
    program = build(tmp_path / "every", *flags, compiler=compiler)
    check_every_probe(process_of(tmp_path, program, options=EVERYTHING))


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_in_a_stripped_shared_library(tmp_path, compiler):
    library = build(tmp_path / "libevery.so", "-shared", "-fPIC", "-s", "-DAS_LIBRARY",
                    compiler=compiler)
    program = from_text(tmp_path, "int every_probe(int);\nint main(void) { return every_probe(1); }\n",
                        "-Wl,--no-as-needed", library)
    check_every_probe(process_of(tmp_path, program, options=EVERYTHING))


@pytest.mark.unprivileged
def test_the_sample_uses_every_macro():
    public = re.findall(r"^#define (RTS_\w*[A-Z])\(", (INCLUDE / "rtscope.h").read_text(), re.M)
    assert len(public) > 40
    assert [name for name in public if f"{name}(" not in EVERY_PROBE.read_text()] == []


@pytest.mark.unprivileged
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_other_tools_see_standard_notes(tmp_path, compiler):
    notes = output_of("readelf", "-n", build(tmp_path / "every", compiler=compiler))
    probes = re.findall(r"Provider: rtscope\n +Name: (\w+)\n.*Semaphore: (\w+)\n +Arguments: ?(.*)",
                        notes)
    assert {"gc_end", "sched_pop", "record__calls", "begin__parsing"} <= {name for name, *_ in probes}
    for _, semaphore, arguments in probes:
        assert int(semaphore, 16) == 0
        assert all(re.fullmatch(r"-8@(%r\w+|\$-?\d+)", word) for word in arguments.split())


@pytest.mark.unprivileged
def test_a_probe_is_only_nops_and_needs_no_library(tmp_path):
    source = tmp_path / "one.c"
    source.write_text("#include <rtscope.h>\nvoid f(long a, long b) { RTS_GC_END(0, a, b, 1, 2); }\n")
    compiled = build(tmp_path / "one.o", "-c", "-fcf-protection=none", source=source)
    code = re.findall(r"^ +\w+:\t(.*)", output_of("objdump", "-d", "--no-show-raw-insn", compiled), re.M)
    assert ["nop" in line for line in code] == [True, True, False] and code[2].startswith("ret")
    assert output_of("nm", "-u", compiled) == ""


@pytest.mark.unprivileged
@pytest.mark.parametrize("compiler", COMPILERS)
def test_disabling_removes_the_probes_and_their_arguments(tmp_path, compiler):
    program = build(tmp_path / "every", "-DRTS_DISABLE", "-O0", compiler=compiler)
    assert output_of(program) == "0\n"
    assert not re.search("stapsdt|rtscope", output_of("readelf", "-SW", program))


@pytest.mark.unprivileged
def test_another_project_finds_the_installed_header(tmp_path):
    targets.call("cmake", "--install", targets.ROOT / "build/probes", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(other C)\nfind_package(rtscope REQUIRED)\n"
        f"add_executable(by_cmake {EVERY_PROBE})\ntarget_link_libraries(by_cmake rtscope::probes)\n")
    targets.call("cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    targets.call("cmake", "--build", tmp_path / "b")
    flags = output_of("pkg-config", "--cflags", "rtscope",
                      env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"})
    targets.call("cc", *flags.split(), EVERY_PROBE, "-o", tmp_path / "b/by_pkg_config")
    for name in ("by_cmake", "by_pkg_config"):
        assert "every 0.9" in rtscope("inspect", tmp_path / "b" / name).stdout


@pytest.mark.unprivileged
def test_the_example_in_the_guide_builds(tmp_path):
    example = re.search(r"```c\n(.*?)```", (targets.ROOT / "docs/instrument.md").read_text(), re.S)[1]
    assert "tiny 1.0" in rtscope("inspect", from_text(tmp_path, example)).stdout


def numbers_in(value):
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, (int, float)):
        yield value


def sane(path):
    """The snapshot's process, if no figure is negative or huge and every report can be made."""
    (process,) = json.loads(path.read_text())["processes"]
    assert all(0 <= number < 10 ** 12 for number in numbers_in(process))
    for name in ("ghc", "ghc-verbose", "cfa", "cacao", "bamboo"):
        report = rtscope("report", "--format", name, path)
        assert report.returncode == 0, report.stderr
        assert not re.search(r"\b(nan|inf)\b|\s-\d|\d{13}", report.stdout.replace(",", ""), re.I)
    return process


def scripted(tmp_path, script):
    result = rtscope("run", "--format", "json", "-o", tmp_path / "run.json", *EVERYTHING, "--",
                     SCRIPT, *script.split())
    assert result.returncode == 0, result.stderr
    return sane(tmp_path / "run.json")


def test_nested_spans_are_counted_once(tmp_path):
    process = scripted(tmp_path, "outer burn=10 inner burn=20 outer outer burn=30 /outer /outer "
                                 "/inner /outer burn=10")
    outer, inner = (metrics_of(process)[name] for name in ("outer", "inner"))
    assert (outer["count"], inner["count"], process["unmatched_events"]) == (3, 1, 0)
    assert outer["cpu_ns"] == pytest.approx(41 * MS, abs=5 * MS)
    assert inner["cpu_ns"] == pytest.approx(20.5 * MS, abs=4 * MS)


def test_exit_time_holds_neither_init_nor_gc(tmp_path):
    times = scripted(tmp_path, "init burn=20 /init exit burn=10 gc burn=30 /gc /exit")["time"]
    for phase, ms in (("init", 20), ("gc", 30), ("exit", 10)):
        assert times[phase]["cpu_ns"] == pytest.approx(ms * MS, abs=7 * MS)
    assert sum(times[phase]["elapsed_ns"] for phase in ("init", "gc", "exit")) <= (
        times["total"]["elapsed_ns"])


@pytest.mark.parametrize("end", ["/gc", "/outer", "/fiber=7", "/census", "/task", "/worker=5"])
def test_an_end_with_no_start_is_counted(tmp_path, end):
    process = scripted(tmp_path, f"{end} gc /gc")
    assert (process["unmatched_events"], process["gc"]["count"]) == (1, 1)
    assert metrics_of(process)["outer"]["count"] == 0


@pytest.mark.parametrize("script", ["gc /gc gc", "gc gc /gc", "gc /gc outer", "gc /gc fiber=7",
                                    "gc census /gc"])
def test_a_start_with_no_end_is_counted(tmp_path, script):
    process = scripted(tmp_path, script)
    assert (process["unmatched_events"], process["gc"]["count"]) == (1, 1)
    assert metrics_of(process)["outer"]["count"] == 0


@pytest.mark.parametrize("script", ["/init", "/exit", "init", "exit", "/exit exit /init burn=2 init",
                                    "exit burn=2 init gc /gc /exit burn=2 /init"])
def test_marks_out_of_order_give_no_wild_time(tmp_path, script):
    times = scripted(tmp_path, script)["time"]
    assert sum(times[phase]["elapsed_ns"] or 0 for phase in ("init", "mutator", "gc", "exit")) == (
        times["total"]["elapsed_ns"])


@pytest.mark.parametrize("generation", [2, 15, 1000, -2, 1 << 32])
def test_a_generation_out_of_range_is_counted_as_lost(tmp_path, generation):
    process = scripted(tmp_path, f"gc /gc={generation} gc /gc=1")
    assert (process["lost_events"], process["complete"]) == (1, False)
    assert [entry["count"] for entry in process["gc"]["generations"]] == [0, 1]


@pytest.mark.parametrize("word", ["things=-5", f"things={1 << 62}", "sizes=-1", "push=-3", "halt=-7",
                                  f"halt={1 << 40}", "gc /gc-sized=-9", f"pool={-1 << 62}"])
def test_a_value_out_of_range_is_counted_as_lost(tmp_path, word):
    process = scripted(tmp_path, f"init /init things=2 {word}")
    assert process["lost_events"] > 0 and not process["complete"]
    things = metrics_of(process)["things"]
    assert (things["count"], things["value"], process["sched"]["halts"]) == (1, 2, 0)


def test_a_runtime_that_fires_only_hot_probes_is_reported(tmp_path):
    process = scripted(tmp_path, "things=2 halt=0")
    assert (metrics_of(process)["things"]["value"], process["sched"]["halts"]) == (2, 1)


def test_a_cluster_name_that_cannot_be_read_loses_no_count(tmp_path):
    assert scripted(tmp_path, "init /init halt-at=8 halt-at=0 halt=0")["sched"]["halts"] == 3


def test_a_divisor_of_zero_gives_no_nan(tmp_path):
    process = scripted(tmp_path, "init /init halt=0 poller=0")
    assert (process["sched"]["halts"], process["sched"]["run"]) == (1, 0)
    assert process["sched"]["scheduled"] == process["io"]["enter"]["calls"] == 0
    report = rtscope("report", "--format", "cfa", tmp_path / "run.json").stdout
    assert re.search(r"pop  avg probe : +-,", report)


def test_attach_in_mid_span(tmp_path, start):
    target = start(SCRIPT, "-")
    tell(target, "init /init pool=4096 outer inner fiber=1 gc")
    collector = attach(start, target.pid, "--format", "json", "-o", tmp_path / "late.json",
                       *EVERYTHING, "--max-overhead", "100%")
    tell(target, "/gc /inner /outer /fiber=1 pool=-4096 inner burn=5 /inner gc /gc=1 outer")
    collector.send_signal(signal.SIGINT)
    assert collector.wait() == 0
    process = sane(tmp_path / "late.json")
    metrics = metrics_of(process)
    assert not process["complete"] and process["unmatched_events"] >= 4
    assert [entry["count"] for entry in process["gc"]["generations"]] == [0, 1]
    assert (metrics["inner"]["label"], metrics["inner"]["count"]) == ("inner work", 1)
    assert metrics["outer"]["count"] == 0
    assert metrics["pool"]["peak"] is None and metrics["pool"]["value"] is None


def word(value):
    return struct.pack("<I", value)


def damaged(tmp_path, anchor, offset, replacement):
    """A copy of the scripted program, overwritten at `offset` from the first `anchor` in it."""
    image = bytearray(SCRIPT.read_bytes())
    at = image.index(anchor) + offset
    image[at:at + len(replacement)] = replacement
    program = tmp_path / "damaged"
    program.write_bytes(image)
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("anchor, offset, replacement, cause", [
    (b"rtscope\0abi\0", -4, word(2), "ABI 2"),
    (b"rtscope\0runtime\0", -8, word(1 << 30), "malformed"),
    (b"rtscope\0runtime\0", 8, b"runtame", "malformed"),
    (b"rtscope\0runtime\0", 8, b"x" * 21, "malformed"),
    (b"rtscope\0generations\0", 20, b"0", "RTS_GENERATIONS"),
    (b"sizes\x001, 2\0", 6, b"3", "sizes"),
    (b"counter\0things\0", 8, b"thongs", "things"),
    (b"rtscope\0gc_begin\0", 8, b"gc_begun", "gc_begun"),
    (b"rtscope\0gc_end\0-8@", 15, b"-8#", "gc_end"),
    (b"rtscope\0gc_end\0-8@", 15, b"\0", "gc_end"),
    (b"rtscope\0gc_end\0-8@", -24, word(0x7fffffff), "gc_end"),
    (b"rtscope\0gc_end\0-8@", -40, word(1 << 30), "malformed")], ids=repr)
def test_bad_notes_are_refused_by_name(tmp_path, start, anchor, offset, replacement, cause):
    program = damaged(tmp_path, anchor, offset, replacement)
    target = start(program, "-")
    tell(target, "gc /gc")
    refusal(rtscope("attach", target.pid, "--duration", "10ms"), cause)
    assert tell(target, "gc /gc") == [] and target.poll() is None
    refusal(rtscope("run", "--", program), cause)


def test_a_note_that_points_into_an_instruction_is_refused(tmp_path):
    image = SCRIPT.read_bytes()
    anchor = b"rtscope\0gc_begin\0"
    (address,) = struct.unpack_from("<Q", image, image.index(anchor) - 24)
    refusal(rtscope("run", "--", damaged(tmp_path, anchor, -24, word(address + 3))), "gc_begin")
