"""`rtscope top`, in a PID namespace of the test's own."""
import json
import os
import re
import subprocess

import pytest

from harness import RTSCOPE, checked, own_report, pairs, refusal, rtscope, tell, wait_until
from hosts import HOSTILE_NAME, HOSTILE_TEXT, Host


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as namespace:
        yield namespace


def idle(host, program):
    process = host.start(program, "-")
    tell(process, "major 1")
    return process


def top_json(host, *options):
    return json.loads(host.run(RTSCOPE, "top", "-d", "50ms", "-f", "json", *options).stdout)


def test_table_puts_the_busiest_first(host, workload):
    quiet = idle(host, host.copy(workload, "quiet"))
    busy = host.start(host.copy(workload, "busy"), "forever")
    heading, *rows = [line.split() for line in host.run(RTSCOPE, "top").stdout.splitlines()]
    assert heading[:4] == ["PID", "RUNTIME", "GC%", "GC/S"]
    assert [(int(row[0]), row[1], row[-2]) for row in rows] == [
        (busy.inner, "ghc", "busy"), (quiet.inner, "ghc", "quiet")]
    assert float(rows[0][2]) > 10 and rows[1][2:6] == ["0.0", "0.0", "-", "-"]


def test_window_has_exact_counts_and_short_runs(host, workload, tmp_path):
    program = host.copy(workload)
    old = idle(host, program)
    top = host.start(RTSCOPE, "top", "-d", "60s", "-f", "json")
    host.wait_for_poll(top)
    tell(old, "minor 40 major 2")
    host.run(program, "churn", "100000", *own_report(tmp_path / "own"))
    os.kill(top.outer, 2)
    snapshot = checked(json.loads(top.stdout.read()))
    running, ended = snapshot["processes"]
    own = pairs((tmp_path / "own").read_text())
    assert (running["pid"], running["gc"]["count"], running["complete"]) == (old.inner, 42, False)
    assert ended["complete"] and ended["gc"]["count"] == own["num_GCs"]
    assert ended["gc"]["allocated_bytes"] == own["allocated_bytes"]
    assert ended["gc"]["copied_bytes"] == own["copied_bytes"]
    (group,) = snapshot["groups"]
    assert group["gc"]["count"] == 42 + own["num_GCs"]
    assert group["members"] == {"running": 1, "ended": 1, "incomplete": 0}


def test_filters(host, workload):
    first = idle(host, host.copy(workload, "first"))
    second = idle(host, host.copy(workload, "a-name-past-fifteen-bytes"))
    cgroup = top_json(host)["processes"][0]["cgroup"]
    for options, wanted in [(["--pid", first.inner], [first]),
                            (["--comm", "a-name-past-fifteen-bytes"], [second]),
                            (["--comm", "x,f*", "--runtime", "GHC"], [first]),
                            (["--runtime", "go"], []),
                            (["--cgroup", cgroup], [first, second]),
                            (["--cgroup", "no-such-group"], [])]:
        assert [process["pid"] for process in top_json(host, *options)["processes"]] == [
            process.inner for process in wanted], options


def test_excess_is_shown(host, workload):
    program = host.copy(workload)
    for _ in range(3):
        idle(host, program)
    table = host.run(RTSCOPE, "top", "-d", "50ms", "--max-processes", "1").stdout
    assert table.count("workload") == 1 and "2 not measured, past the limit of 1" in table


def test_hostile_name_stays_text(host, workload):
    idle(host, host.copy(workload, HOSTILE_NAME))
    assert top_json(host)["processes"][0]["command"] == HOSTILE_TEXT
    (_, row) = host.run(RTSCOPE, "top", "-d", "50ms").stdout.splitlines()
    assert HOSTILE_TEXT in row


@pytest.mark.unprivileged
@pytest.mark.parametrize("options, words", [
    (["--sort", "speed"], "no column 'speed'"), (["--max-processes", "0"], "from 1 to"),
    (["--pid", "me"], "not a PID"), (["--with", "collections"], "choose causes"),
    (["--format", "ghc-verbose"], "only for run and attach"), (["4242"], "--pid"),
    (["--comm", ""], "empty")])
def test_bad_options(options, words):
    refusal(rtscope("top", *options), words)


class Terminal:
    """tmux stays outside the namespace, and only `top` enters it."""

    def __init__(self, host, *environment):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(host.directory / "tmux")]
        command = " ".join(map(str, ["env LANG=C.UTF-8", *environment, *host.enter, RTSCOPE,
                                     "top -i 200ms; echo status $?; read line"]))
        self.call("new-session", "-d", "-x", "120", "-y", "24", command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.call("kill-server")

    def call(self, *arguments):
        return subprocess.run([*self.tmux, *arguments], capture_output=True, text=True,
                              check=True).stdout

    def text(self, *options):
        return self.call("capture-pane", "-p", *options)

    def expect(self, pattern, *keys):
        if keys:
            self.call("send-keys", *keys)
        return wait_until(lambda: re.search(pattern, self.text(), re.S), 10)


def test_screen(host, workload):
    idle(host, host.copy(workload, "a-quiet"))
    idle(host, host.copy(workload, HOSTILE_NAME))
    host.start(host.copy(workload, "busy"), "forever")
    with Terminal(host) as terminal:
        terminal.expect(r"3 running.*HISTORY.*[▃-█]{3} busy.*a-quiet")
        assert HOSTILE_TEXT[:14] + ">" in terminal.text()
        assert re.search(r"\x1b\[4[0-7]m", terminal.text("-e"))
        terminal.expect(r"busy in /.*bytes allocated in the heap", "Enter")
        terminal.expect(r" to [\d.]+ [um]s +[\d,]+ #", "NPage")
        terminal.expect(r"Keys.*Columns", "q", "?")
        terminal.expect(r"by COMMAND.*a-quiet.*busy", "q", "<", "<", "<", "<")
        terminal.expect(r"reversed.*busy.*a-quiet", "I")
        assert "busy" not in terminal.expect(r".*Filter: QUI  Esc", "/", "QUI", "Enter")[0]
        terminal.expect(r"busy.*q quit", "Escape")
        paused = terminal.expect(r".*PAUSED.*", "p")[0]
        host.run(host.directory / "busy", "sleep", "500")
        assert terminal.text() == paused
        terminal.expect(r"RUN\+END.*1\+1 ghc", "p", "g")
        terminal.call("resize-window", "-x", "60", "-y", "8")
        narrow = terminal.expect(r".*MAX COMMAND.*busy.*")[0]
        assert "HISTORY" not in narrow
        terminal.call("resize-window", "-x", "3", "-y", "2")
        terminal.call("resize-window", "-x", "120", "-y", "24")
        terminal.expect("HISTORY")
        terminal.expect("status 0", "q")


def test_no_color(host, workload):
    host.start(host.copy(workload), "forever")
    with Terminal(host, "NO_COLOR=1") as terminal:
        terminal.expect("workload")
        assert not re.search(r"[\[;][34][0-8][;m]", terminal.text("-e"))
        terminal.expect("status 0", "F10")
