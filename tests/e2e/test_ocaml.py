"""OCaml against Gc.quick_stat and the runtime's timing hooks or events."""
import os

import pytest

import harness
import stock
import targets
from stock_checks import assert_cheap_sites, assert_close, by_kind, measure, measure_attached

WAYS_OF_5 = ["native", "bytecode"]


def domains(way="native"):
    return harness.from_conda(stock.ocaml5_domains, way)


@pytest.mark.parametrize("mode", ["", "forced"])
@pytest.mark.parametrize("way", ["native", "shared", "bytecode"])
def test_counts_and_heap_are_its_own(tmp_path, way, mode):
    process, own = measure(tmp_path, stock.ocaml(way), 100000, mode)
    assert process["runtime"]["name"] == "ocaml"
    assert process["runtime"]["variant"] == ("bytecode" if way == "bytecode" else "native")
    assert by_kind(process) == {"minor": own["minor"], "major": own["major"], "forced": 0,
                                "compaction": 0}
    assert process["lifetime"]["major_count"] == own["major"] > 0
    assert process["lifetime"]["count"] == process["gc"]["count"]
    assert process["gc"]["memory_bytes"] == 8 * own["heap_words"]
    assert process["gc"]["max_memory_bytes"] == 8 * own["top_heap_words"]
    pauses = by_kind(process, "pause_count")
    assert (pauses["forced"] > 0) == (pauses["compaction"] > 0) == (mode == "forced")


@pytest.mark.accuracy
def test_pauses_are_those_that_its_hooks_see(tmp_path):
    process, own = measure(tmp_path, stock.ocaml("native"), 500000, "timed")
    assert process["gc"]["pause_count"] == own["pauses"]
    assert_close(process["gc"]["pause_ns"]["total"], own["pause_ns"], own["pauses"])


@pytest.mark.parametrize("version", [4, 5])
def test_a_pause_takes_two_probe_hits(tmp_path, version):
    program = stock.ocaml("native") if version == 4 else harness.from_conda(stock.ocaml5, "native")
    process, _ = measure(tmp_path, program, 10, "tight")
    pauses = process["gc"]["pause_count"]
    assert pauses >= 2000
    # The few others come with each major cycle.
    assert process["cost"]["probe_hits"] == pytest.approx(2 * pauses, rel=0.01)


@pytest.mark.unprivileged
def test_sites_are_cheap():
    assert_cheap_sites(stock.ocaml("native"))


@pytest.mark.unprivileged
def test_an_older_version_is_refused_by_name(tmp_path):
    older = stock.ocaml("native").read_bytes().replace(b"Caml_state\0", b"Caml_other\0")
    (tmp_path / "older").write_bytes(older)
    harness.refusal(harness.rtscope("inspect", tmp_path / "older"), "OCaml (4.09 or older)")


@pytest.mark.parametrize("mode", ["", "forced"])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("way", WAYS_OF_5)
def test_5_counts_and_promoted_bytes_are_its_own(tmp_path, way, count, mode):
    process, own = measure(tmp_path, domains(way), 30000, count, mode)
    assert process["runtime"]["name"] == "ocaml" and process["runtime"]["variant"] == way
    assert process["runtime"]["version"] == ("5.3" if way == "native" else "5.3.0")
    assert by_kind(process) == {"minor": own["minor"], "major": own["major"], "forced": 0,
                                "compaction": 0}
    assert process["lifetime"]["major_count"] == own["major"] > 0
    assert process["lifetime"]["count"] == process["gc"]["count"]
    assert process["gc"]["copied_bytes"] == 8 * own["promoted_words"] > 0
    assert process["gc"]["memory_bytes"] is None
    assert (by_kind(process, "parallel_count")["minor"] > 0) == (count > 1)
    assert (process["time"]["gc"]["cpu_ns"] is None) == (count > 1)
    pauses = by_kind(process, "pause_count")
    assert pauses["major"] > 0
    assert (pauses["forced"] > 0) == (pauses["compaction"] > 0) == (mode == "forced")


@pytest.mark.accuracy
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("way", WAYS_OF_5)
def test_5_pauses_are_those_of_its_runtime_events(tmp_path, way, count):
    settings = {"OCAML_RUNTIME_EVENTS_START": "1", "OCAMLRUNPARAM": "e=18"}
    process, own = measure(tmp_path, domains(way), 100000, count, "timed", cwd=tmp_path,
                           env=os.environ | settings)
    assert process["gc"]["pause_count"] == own["pauses"]
    assert_close(process["gc"]["pause_ns"]["total"], own["pause_ns"], own["pauses"])


def test_5_attach_covers_its_window(start):
    process, before, after = measure_attached(start, domains(), 30000, 2)
    for kind in ("minor", "major"):
        assert by_kind(process)[kind] == after[kind] - before[kind] > 0
    assert process["gc"]["copied_bytes"] == 8 * (after["promoted_words"] - before["promoted_words"])
    assert process["lifetime"]["count"] == after["minor"] + after["major"]


@pytest.mark.unprivileged
@pytest.mark.parametrize("way", WAYS_OF_5)
def test_5_sites_are_cheap_and_gaps_are_explained(way):
    assert_cheap_sites(domains(way))
    listing = harness.rtscope("inspect", domains(way)).stdout
    assert "Not measured: heap size" in listing and "Not measured: CPU time" in listing


@pytest.mark.unprivileged
def test_5_a_runtime_with_no_cheap_sites_is_refused():
    library = harness.from_conda(stock.ocaml5_home) / "lib/ocaml/libasmrun_shared.so"
    harness.refusal(harness.rtscope("inspect", library), "OCaml (5.3)", "single-stepped")


@pytest.mark.unprivileged
@pytest.mark.parametrize("symbol, version", [("caml_empty_minor_heaps_once", "5.0"),
                                             ("caml_free_gc_stats", "5.4 or newer")])
def test_5_other_versions_are_refused_by_name(tmp_path, symbol, version):
    (tmp_path / "other.c").write_text(f"int caml_major_collection_slice, {symbol};")
    targets.call("cc", "-shared", "other.c", "-o", "other", cwd=tmp_path)
    harness.refusal(harness.rtscope("inspect", tmp_path / "other"), f"OCaml ({version})")


@pytest.mark.unprivileged
def test_5_a_version_that_bytecode_states_is_believed(tmp_path):
    newer = domains("bytecode").read_bytes().replace(b"version 5.3.0", b"version 5.9.0")
    (tmp_path / "newer").write_bytes(newer)
    harness.refusal(harness.rtscope("inspect", tmp_path / "newer"), "OCaml (5.9.0)")
