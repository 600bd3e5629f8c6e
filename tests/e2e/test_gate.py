"""`rtscope gate`, on live programs and on saved files."""
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

import harness
import targets
from harness import NOBODY, RTSCOPE, refusal, rtscope, wait_until

SAMPLE = targets.ROOT / "tests/snapshots/baselines/schema-1.json"
MANUAL = (targets.ROOT / "docs/gate.md").read_text()
ALLOCATION = "gc.allocated_bytes"
unprivileged = pytest.mark.unprivileged


def gate(*arguments, **options):
    return rtscope("gate", *arguments, **options)


def verdict(*arguments, status=0, **options):
    result = gate("--format", "json", *arguments, **options)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def row(report, metric):
    (found,) = [row for row in report["rows"] if row["metric"] == metric]
    return found


def variant(path, scale=None, edit=lambda baseline, program: None):
    """The sample baseline, changed."""
    baseline = json.loads(SAMPLE.read_text())
    program = baseline["programs"][0]
    for name, factor in (scale or {}).items():
        metric = program["metrics"][name]
        metric["values"] = [round(value * factor) for value in metric["values"]]
    edit(baseline, program)
    path.write_text(json.dumps(baseline, indent=1))
    return path


def against_sample(path, *options):
    return ("--baseline", SAMPLE, "--candidate", path, *options)


# ---- Live ----

def test_a_baseline_passes_its_own_program_and_catches_two_percent(tmp_path, workload):
    saved = tmp_path / "base.json"
    assert verdict("--save", saved, workload, "light", 100000)["verdict"] == "recorded"
    same = verdict("--baseline", saved, workload, "light", 100000)
    assert (same["verdict"], same["old"]["runs"], same["new"]["runs"]) == ("pass", 5, 3)
    assert row(same, "time.gc.cpu_ns")["verdict"] == "not gated"
    more = verdict("--baseline", saved, workload, "light", 101700, status=1)
    allocation = row(more, ALLOCATION)
    assert allocation["verdict"] == "regressed" and more["new"]["runs"] == 3
    assert 0.015 < allocation["change"]["estimate"] / allocation["old"]["median"] < 0.025


def test_an_improvement_comes_with_a_command_that_accepts_it(tmp_path, workload):
    saved = tmp_path / "it's a\nbaseline"
    verdict("--save", saved, workload, "light", 100000)
    smaller = ("--baseline", saved, workload, "light", 90000)
    better = verdict(*smaller)
    assert row(better, ALLOCATION)["verdict"] == "improved"
    subprocess.run(["bash", "-c", better["accept"]], check=True, stdout=subprocess.DEVNULL,
                   env=os.environ | {"PATH": f"{RTSCOPE.parent}:{os.environ['PATH']}"})
    assert verdict(*smaller)["accept"] is None


def test_a_failed_gate_keeps_the_baseline_that_it_failed(tmp_path, workload):
    saved = tmp_path / "base.json"
    verdict("--save", saved, workload, "light", 50000)
    before = saved.read_bytes()
    verdict("--baseline", saved, "--save", saved, workload, "light", 60000, status=1)
    assert saved.read_bytes() == before and os.listdir(tmp_path) == ["base.json"]


def test_figures_are_the_runtimes_own_summed_by_program(tmp_path, workload):
    shutil.copy(workload, tmp_path / "other")
    steps = [(workload, 10000), (workload, 30000), ("./other", 20000)]
    script = "; ".join(f"{program} churn {size} {' '.join(harness.own_report(i))}"
                       for i, (program, size) in enumerate(steps))
    verdict("--runs", 1, "--save", "base.json", "sh", "-c", script, cwd=tmp_path)
    own = [harness.pairs((tmp_path / str(i)).read_text()) for i in range(3)]
    other, both = json.loads((tmp_path / "base.json").read_text())["programs"]
    assert (other["name"], both["name"]) == ("other", "workload")
    for program, reports in ((both, own[:2]), (other, own[2:])):
        figures = {name: metric["values"][0] for name, metric in program["metrics"].items()}
        assert figures["processes"] == len(reports)
        assert figures[ALLOCATION] == sum(report["bytes allocated"] for report in reports)
        assert figures["gc.count"] == sum(report["num_GCs"] for report in reports)
        assert figures["gc.max_live_bytes"] == max(report["max_bytes_used"] for report in reports)


def test_against_interleaves_builds_of_different_names(tmp_path, workload):
    shutil.copy(workload, tmp_path / "older")
    report = verdict("--against", "echo old >>log; ./older keep 9000 major 10", "--no-defaults",
                     "--tolerance", "time.gc.cpu_ns=5%", "sh", "-c",
                     f"echo new >>log; {workload} keep 9000 major 40", cwd=tmp_path, status=1)
    assert row(report, "time.gc.cpu_ns")["method"] == "signed-rank"
    log = (tmp_path / "log").read_text().split()
    assert len(log) == 2 * report["new"]["runs"] < 80
    assert all({*pair} == {"old", "new"} for pair in zip(log[::2], log[1::2]))


def test_limits_need_no_baseline(workload):
    command = (workload, "churn", 20000)
    assert verdict("--limit", "gc.pause_ns.p99 < 10 s", *command)["verdict"] == "pass"
    broken = verdict("--limit", "gc.pause_ns.p99<1us", "--limit", "gc.count>=1", *command, status=1)
    assert row(broken, "gc.pause_ns.p99")["verdict"] == "over budget"
    assert row(broken, "gc.count")["verdict"] == "pass"


def test_a_runtimes_own_metrics_are_gated(tmp_path):
    sorter, saved = targets.c_program("gate_counters"), tmp_path / "base.json"
    verdict("--with", "counters", "--save", saved, sorter, 100)
    report = verdict("--baseline", saved, sorter, 102, status=1)
    moves = row(report, "metrics.moves")
    assert (moves["old"]["median"], moves["new"]["median"]) == (100 * 99 // 2, 102 * 101 // 2)
    assert moves["verdict"] == "regressed"
    assert row(report, "metrics.sorting.cpu_ns")["verdict"] == "not gated"
    peak = row(verdict("--limit", "metrics.held.peak<0.5kB", sorter, 100, status=1), "metrics.held.peak")
    assert (peak["unit"], peak["new"]["median"]) == ("bytes", 800)
    refusal(gate("--limit", "metrics.movs<5", sorter), "did you mean metrics.moves?")


def test_with_nothing_steady_it_says_so_and_judges_times():
    sorter = targets.c_program("gate_counters")
    report = verdict("--against", f"{sorter} 100", sorter, 9000, status=1)
    (note,) = report["notes"]
    assert "judged on repeated runs" in note
    assert row(report, "time.total.cpu_ns")["verdict"] == "regressed"


def test_go_is_judged_on_repeated_runs():
    program = targets.go("gate_work", "plain", [])
    report = verdict("--against", f"{program} 1 10", program, 1, 20, status=1)
    assert any("judged on repeated runs" in note for note in report["notes"])
    count = row(report, "gc.count")
    assert (count["verdict"], count["old"]["median"], count["new"]["median"]) == ("regressed", 10, 20)
    assert row(report, "gc.allocated_bytes")["tolerance"]


def test_a_jvm_is_held_to_a_baseline(tmp_path):
    java, saved = targets.java("debian", "-XX:+UseSerialGC"), tmp_path / "base.json"
    verdict("--runs", 5, "--save", saved, *java, 4)
    report = verdict("--baseline", saved, *java, 16, status=1)
    assert row(report, "gc.count")["verdict"] == "regressed"
    assert row(report, "metrics.compiling.count")["verdict"] == "not gated"


def test_what_cannot_be_judged_is_one_line_and_saves_nothing(tmp_path, workload):
    save = ("--save", tmp_path / "base.json", "-o", tmp_path / "report")
    refusal(gate(*save, workload, "nonsense", 1), "status 1", "no such step")
    refusal(gate(*save, workload, "signal", 9), "signal 9")
    refusal(gate(*save, "true"), "no runtime")
    refusal(gate(*save, "--against", "exit 3", workload), "exit 3", "status 3")
    refusal(gate(*save, tmp_path / "absent"), "not found", status=127)
    refusal(gate(*save, SAMPLE), "executable", status=126)
    refusal(gate("--save", tmp_path / "no/base.json", "touch", tmp_path / "ran"), "cannot save")
    assert os.listdir(tmp_path) == []


def test_each_run_reads_the_same_input(tmp_path, workload):
    (tmp_path / "steps").write_text("major 7\n")
    with open(tmp_path / "steps") as steps:
        result = gate("-f", "json", "--show-output", "--warmup", 1, "--limit", "gc.major_count>=7",
                      workload, "-", stdin=steps)
    assert result.returncode == 0 and result.stderr.count("done") == 4
    assert len({*row(json.loads(result.stdout), "gc.major_count")["new"]["values"]}) == 1


@pytest.mark.parametrize("number, trap", [(signal.SIGINT, ""), (signal.SIGTERM, ""),
                                          (signal.SIGTERM, "trap '' TERM;")])
def test_a_signal_ends_it_with_no_verdict(tmp_path, start, workload, number, trap):
    saved, mark = tmp_path / "base.json", tmp_path / "pid"
    saved.write_text("as it was")
    process = start(RTSCOPE, "gate", "--save", saved, "sh", "-c",
                    f"{trap} {workload} light 1; echo $$ >{mark}; exec sleep 30",
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    command = int(wait_until(lambda: mark.exists() and mark.read_text()))
    began = time.monotonic()
    process.send_signal(number)
    output, errors = process.communicate(timeout=10)
    assert (process.returncode, output) == (-number, "") and time.monotonic() - began < 5
    assert errors == f"rtscope: no verdict: ended by {number.name}\n"
    assert saved.read_text() == "as it was" and len(os.listdir(tmp_path)) == 2
    if trap:
        wait_until(lambda: harness.state(command) == "S")
        os.kill(command, signal.SIGKILL)
    wait_until(lambda: harness.state(command) in ("", "Z"))


def test_bpf_is_loaded_once(tmp_path, workload):
    listing = "grep -hs prog_id /proc/$PPID/fdinfo/* | sort -u | xargs >>programs"
    verdict("--limit", "gc.count<99", "sh", "-c", f"{workload}; {listing}", cwd=tmp_path)
    first, *later = (tmp_path / "programs").read_text().splitlines()
    assert "prog_id" in first and later == [first] * 2


def test_a_terminal_shows_progress(workload):
    ours, theirs = pty.openpty()
    subprocess.run([RTSCOPE, "gate", "--limit", "gc.count<99", workload], stderr=theirs, check=True,
                   stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while not shown.endswith(b"each\r\x1b[K") or b"run 3 of at most 40" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"\n" not in shown


def test_under_sudo_the_command_and_the_files_are_the_callers(shared_dir):
    result = gate("--save", "base.json", "--report", "junit=gate.xml", "sh", "-c",
                  "./workload && touch made", cwd=shared_dir,
                  env=os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert result.returncode == 0, result.stderr
    assert {(shared_dir / name).stat().st_uid for name in ("base.json", "gate.xml", "made")} == {NOBODY}


def test_snapshots_compare_without_privileges(shared_dir):
    for name, size in (("old", 100000), ("new", 102000)):
        harness.snapshot_of(shared_dir, shared_dir / "workload", "light", size)
        (shared_dir / "run.json").rename(shared_dir / name)
    nobody = {"program": shared_dir / "rtscope", "cwd": shared_dir, "user": NOBODY}
    piped = (shared_dir / "old").read_text()
    assert verdict("--baseline", "-", "--candidate", "old", input=piped, **nobody)["verdict"] == "pass"
    worse = verdict("--baseline", "old", "--candidate", "new", status=1, **nobody)
    assert worse["accept"] == "cp new old"
    refusal(gate("--baseline", "old", "./workload", **nobody), "sudo")
    timed = ("--baseline", "old", "--candidate", "new", "--no-defaults", "--tolerance",
             "time.gc.cpu_ns=5%", "--any-machine")
    refusal(gate(*timed, **nobody), "too few")
    lossy = json.loads((shared_dir / "new").read_text()) | {"lost_events": 2}
    (shared_dir / "new").write_text(json.dumps(lossy))
    refusal(gate("--baseline", "old", "--candidate", "new", **nobody), "2 events were lost")


# ---- Saved files ----

@unprivileged
@pytest.mark.parametrize("sample", sorted(SAMPLE.parent.iterdir()), ids=lambda path: path.stem)
def test_every_released_baseline_opens_whole(tmp_path, sample):
    report = verdict("--baseline", sample, "--candidate", sample, "--save", tmp_path / "again.json")
    assert report["verdict"] == "pass"
    assert (json.loads((tmp_path / "again.json").read_text())["programs"]
            == json.loads(sample.read_text())["programs"])


@unprivileged
def test_untidy_files_read_like_clean_ones(tmp_path):
    budget = re.search(r"```ini\n(.*?)```", MANUAL, re.S)[1].replace("pandoc", "workload")
    (tmp_path / "clean.ini").write_text(budget.replace("60%", "1%").replace("10 ms", "1 s"))
    clean = verdict(*against_sample(SAMPLE, "--budget", tmp_path / "clean.ini"))
    assert row(clean, "gc.count")["tolerance"]["share"] == 0.1
    assert row(clean, "gc.copied_bytes")["verdict"] == "not gated"
    assert row(clean, "gc.pause_ns.p99")["limit"] == {
        "relation": "<", "value": 10**9}
    for encoding in ("utf-8-sig", "utf-16"):
        lines = (tmp_path / "clean.ini").read_text().upper().replace("[", "[ ").splitlines()
        (tmp_path / "untidy.ini").write_text("".join(f" \t{line}  \r\n" for line in lines), encoding)
        text = re.sub(r'"([^"]*)"', lambda it: f'" {it[1].upper()} "', SAMPLE.read_text())
        (tmp_path / "untidy.json").write_text(text.replace("\n", " \r\n"), encoding)
        untidy = verdict("--baseline", tmp_path / "untidy.json", "--candidate", SAMPLE,
                         "--budget", tmp_path / "untidy.ini")
        assert (untidy["rows"], untidy["notes"]) == (clean["rows"], clean["notes"])


@unprivileged
@pytest.mark.parametrize("text, words", [
    ("[limits]\n\ngc.pause_ns.p99 < 10", (":3:", "unit")),
    ("[limits]\ngc.cuont < 10", (":2:", "did you mean gc.count?")),
    ("[tolerances]\ngc.count = 2", (":2:", "2% or +2")),
    ("[tolerances]\ngc.count = 2%\n[Tolerances]\nGC.count = 3%", (":4:", "budget.ini:2")),
    ("gc.count < 10", (":1:", "no heading")),
    ("[limts]\ngc.count < 10", (":2:", "[limts]")),
    ("[limits\ngc.count < 10", (":1:", "heading")),
    ("[limits]\ngc.count 10", (":2:", "METRIC<AMOUNT")),
    ("[limits worklod]\ngc.count < 10", (":2:", "did you mean workload?")),
    ("[limits]\n" + "x" * 500, (":2:", "line is over")),
    ("; nothing\n", ("no rules",)),
    ("[limits]\0", ("not text",))])
def test_a_doubtful_budget_gets_its_line_and_cause(tmp_path, text, words):
    (tmp_path / "budget.ini").write_text(text)
    refusal(gate(*against_sample(SAMPLE, "--budget", tmp_path / "budget.ini")), "budget.ini", *words)


@unprivileged
def test_a_damaged_baseline_gets_its_line_and_cause(tmp_path):
    text, path = SAMPLE.read_text(), tmp_path / "base.json"
    start = text.index(f'"{ALLOCATION}"')
    line = f"base.json:{text[:start].count(chr(10)) + 1}:"
    for damaged, words in (
            (text[:start + 30], (line, "damaged")),
            (text[:start] + '"GC.Count ": {}, ' + text[start:], (line, "duplicate")),
            (text[:start] + text[start:].replace("[", "[1, ", 1), (line, "6 values for 5 runs")),
            (text[:start] + text[start:].replace('"bytes"', '"furlongs"', 1), (line, "furlongs")),
            (text.replace('"schema": 1', '"schema": 2'), ("upgrade",)),
            ("[]", ("not a baseline",)), ("", ("damaged",))):
        path.write_text(damaged)
        refusal(gate("--baseline", path, "--candidate", SAMPLE), *words)


@unprivileged
def test_it_never_passes_having_checked_nothing(tmp_path):
    new = variant(tmp_path / "new.json", edit=lambda _, program: program["metrics"].pop(ALLOCATION))
    refusal(gate(*against_sample(new)), ALLOCATION, "lack")
    variant(new, edit=lambda _, program: program["runtime"].update(name="other"))
    refusal(gate(*against_sample(new)), "workload", "lack")
    refusal(gate(*against_sample(SAMPLE, "--no-defaults")), "no metric is gated")
    refusal(gate(*against_sample(SAMPLE, "--limit", "gc.census.objects<5")), "not measured")
    refusal(gate(*against_sample(SAMPLE, "--tolerance", "gc.census.objects=5%")), "not measured")


@unprivileged
def test_times_from_another_machine_are_not_compared(tmp_path):
    new = variant(tmp_path / "new.json", {"time.gc.cpu_ns": 3},
                  lambda baseline, _: baseline["host"].update(cpu="Other"))
    report = verdict(*against_sample(new))
    assert "another machine" in report["notes"][0] and row(report, "time.gc.cpu_ns")["change"] is None
    timed = against_sample(new, "--no-defaults", "--tolerance", "time.gc.cpu_ns=5%")
    refusal(gate(*timed), "--any-machine")
    verdict(*timed, "--any-machine", status=1)


@unprivileged
def test_noise_is_called_inconclusive(tmp_path):
    def scatter(_, program):
        program["metrics"][ALLOCATION]["values"][::2] = [1, 10**12, 2]
    report = verdict(*against_sample(variant(tmp_path / "new.json", edit=scatter)))
    assert report["verdict"] == "inconclusive"
    refusal(gate(*against_sample(tmp_path / "new.json", "--strict")), "inconclusive")


@unprivileged
def test_one_run_of_a_jvm_is_too_few_to_pass_or_fail(tmp_path):
    def one_run(baseline, program):
        baseline["runs"] = 1
        program["runtime"]["name"] = "hotspot"
        for metric in program["metrics"].values():
            del metric["values"][1:]
    old, new = (variant(tmp_path / str(factor), {ALLOCATION: factor}, one_run) for factor in (1, 2))
    refusal(gate("--baseline", old, "--candidate", new), "too few", ALLOCATION)


@unprivileged
@pytest.mark.parametrize("arguments, word", [
    (("true",), "nothing to judge by"), (("--save", "x"), "no command"),
    (("--save", "x", "--runs", "0", "true"), "1 to 200"), (("-f", "pdf"), "junit"),
    (("--baseline", "x", "--against", "y", "true"), "not both"), (("--report", "junit"), "NAME=FILE"),
    (("--baseline", "absent", "true"), "absent"), (("--with", "wings"), "wings")])
def test_wrong_options_get_one_line(tmp_path, arguments, word):
    refusal(gate(*arguments, cwd=tmp_path), word)


@unprivileged
def test_a_report_cannot_overwrite_the_baseline(tmp_path):
    saved = variant(tmp_path / "base.json")
    refusal(gate("--baseline", saved, "--candidate", SAMPLE, "-o", saved), "twice")
    assert json.loads(saved.read_text())["schema"] == 1


@unprivileged
def test_every_report_agrees_and_keeps_a_name_as_text(tmp_path):
    name = '<b>|"&`[x](y)\x1b[m @all'
    safe = name.replace("\x1b", "\\x1b")
    new = variant(tmp_path / "new.json", {ALLOCATION: 1.5, "gc.count": 0.5},
                  lambda _, program: program.update(name=name))
    kinds = ("markdown", "junit", "json", "github-benchmark", "bencher")
    result = gate(*against_sample(new, *(f"--report={kind}={tmp_path / kind}" for kind in kinds)))
    assert (result.returncode, result.stderr) == (1, "")
    text = {kind: (tmp_path / kind).read_text() for kind in kinds}
    assert "\x1b" not in result.stdout + "".join(text.values())
    median = row(json.loads(text["json"]), ALLOCATION)["new"]["median"]

    table = [line for line in result.stdout.splitlines() if line.startswith("  gc.")]
    assert re.search(r"allocated_bytes .* \+50\.0% .* \+1%  regressed", table[0])
    assert len({re.match(r" +\S+ +[\d.,]+( \w+)?", line).end() for line in table}) == 1

    assert "\\<b\\>\\|" in text["markdown"] and "@all" not in text["markdown"]
    assert {line.count("|") for line in text["markdown"].splitlines() if line.startswith("|")} == {8}

    suite = ElementTree.fromstring(text["junit"]).find("testsuite")
    assert (int(suite.get("tests")), suite.get("failures")) == (len(suite.findall("testcase")), "1")
    assert suite.find("testcase[failure]").attrib == {"classname": safe, "name": ALLOCATION}

    first = json.loads(text["github-benchmark"])[0]
    assert (first["name"], first["unit"], first["value"]) == (f"{safe}: {ALLOCATION}", "bytes", median)
    assert json.loads(text["bencher"])[safe][ALLOCATION]["value"] == median


@unprivileged
def test_the_manuals_workflow_passes_actionlint(tmp_path):
    actionlint = harness.from_conda(targets.conda, "actionlint") / "actionlint"
    (tmp_path / "gate.yml").write_text(re.search(r"```yaml\n(name:.*?)```", MANUAL, re.S)[1])
    result = subprocess.run([actionlint, tmp_path / "gate.yml"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
