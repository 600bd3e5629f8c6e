"""`rtscope serve`, and discovery on a host, in a PID namespace of the test's own."""
import json
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.error
import urllib.parse
from pathlib import Path

import pytest
import yaml

import stock
import targets
from harness import (RTSCOPE, breakpoints, checked, own_report, pairs, refusal, rtscope, tell,
                     wait_until)
from hosts import DIRECT, HOSTILE_NAME, HOSTILE_TEXT, Host, suspend

PACKAGING = targets.ROOT / "collector/packaging"


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as namespace:
        yield namespace


def ended(server):
    return [process for process in server.snapshot()["processes"]
            if process["exit"]["code"] is not None]


def introduce(host, server, *command):
    """Runs the program until its file is known, and returns it still running."""
    known = server.total("processes")
    process = host.start(*command, "-")
    tell(process, "minor 0")
    wait_until(lambda: server.total("processes") > known)
    return process


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True,
                            **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_later_runs_are_complete_and_counters_only_rise(host, workload, tmp_path):
    program = host.copy(workload)
    first = host.start(program, "-")
    tell(first, "minor 3")
    server = host.serve()
    tell(first, "minor 5")
    earlier = server.metrics()
    first.communicate()
    host.run(program, "churn", "5000", *own_report(tmp_path / "own"))
    own = pairs((tmp_path / "own").read_text())
    host.run(host.load, "spawn", 200, program, "churn", "5000", "+RTS", "-V0")
    later = server.metrics()
    assert all(later[series] >= value for series, value in earlier.items()
               if re.match(r"\w+_(total|bucket|count|sum)\b", series))
    partial, exact, *rest = checked(server.snapshot())["processes"]
    assert not partial["complete"] and partial["gc"]["count"] == 5 + 1
    assert exact["gc"]["count"] == own["num_GCs"]
    assert exact["gc"]["max_live_bytes"] == own["max_live_bytes"]
    assert len(rest) == 200 and all(process["complete"] for process in rest)
    assert server.total("gc_collections_total") == 6 + 201 * own["num_GCs"]
    assert server.total("gc_pause_seconds_count") == server.total("gc_collections_total")
    assert [server.total(f"processes{state}") for state in
            ("", "_ended_total", "_incomplete_total")] == [0, 202, 1]
    assert server.stop() == ""


@pytest.mark.accuracy
@pytest.mark.parametrize("options", [[], ["--with", "causes"]])
def test_cpu_time_of_pauses_that_share_their_cpu(host, workload, tmp_path, options):
    program = host.copy(workload)
    server = host.serve(*options)
    introduce(host, server, program)
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    host.start(*pinned, "sh", "-c", "while :; do :; done")
    host.run(*pinned, program, "churn", "400000", *own_report(tmp_path / "own"))
    own = pairs((tmp_path / "own").read_text())
    (process,) = wait_until(lambda: ended(server))
    times, pauses = process["time"]["gc"], process["gc"]["pause_ns"]
    assert times["elapsed_ns"] > 1.5 * times["cpu_ns"]
    assert times["cpu_ns"] / 1e9 == pytest.approx(own["GC_cpu_seconds"], rel=0.05)
    waited = pytest.approx(times["elapsed_ns"] - times["cpu_ns"], rel=0.2) if options else None
    assert pauses["runqueue"] == waited


@pytest.mark.accuracy
def test_cpu_time_of_threads_without_probes(host, tmp_path):
    """Two of Boehm's markers share the work."""
    program = host.copy(stock.boehm())
    host.copy(f"{stock.LIBRARIES}/libgc.so.1", "libgc.so.1")
    command = ["env", f"LD_LIBRARY_PATH={tmp_path}", "GC_MARKERS=2", program, 200000, 1]
    server = host.serve()
    host.run(*command)
    host.run(*command)
    times = wait_until(lambda: [each for each in ended(server) if each["complete"]])[-1]["time"]
    assert 0 < times["gc"]["cpu_ns"] < times["total"]["cpu_ns"]
    assert times["gc"]["cpu_ns"] < 2.1 * times["gc"]["elapsed_ns"]


def test_fork_exec_and_a_reused_pid(host, workload):
    program = host.copy(workload)
    server = host.serve()
    introduce(host, server, program)
    host.run(program, "minor", "2", "exec", program, "minor", "3", "fork", "minor", "7")
    assert [(process["gc"]["count"], process["complete"])
            for process in server.snapshot()["processes"][1:]] == [(2, False), (8, True), (4, True)]
    host.run("sh", "-c", f"for n in 1 2; do echo 499 >/proc/sys/kernel/ns_last_pid; "
             f"{program} minor $n; done")
    assert [(process["pid"], process["gc"]["count"]) for process in ended(server)[-2:]] == [
        (500, 2), (500, 3)]


def test_runtime_in_a_library(host, tmp_path):
    program = host.copy(targets.workload("shared"))
    (library,) = re.findall(r"=> (\S+/libHSrts\S+)", rtscope(program, program="ldd").stdout)
    private = ["env", f"LD_LIBRARY_PATH={host.copy(library, Path(library).name).parent}"]
    assert library not in subprocess.check_output([*private, "ldd", program], text=True)
    server = host.serve()
    introduce(host, server, *private, program)
    host.run(*private, program, "churn", "50000", *own_report(tmp_path / "own"))
    (process,) = ended(server)
    own = pairs((tmp_path / "own").read_text())
    assert process["complete"] and process["gc"]["count"] == own["num_GCs"]
    assert process["gc"]["allocated_bytes"] == own["allocated_bytes"]


def test_containers_share_one_layer(host, workload, tmp_path):
    """Each has its own overlay mount, PID namespace and cgroup."""
    unified = next(line.split()[1] for line in open("/proc/mounts") if " cgroup2 " in line)
    for name in ("layer", "empty", "root0", "root1"):
        (tmp_path / name).mkdir()
    host.copy(workload, "layer/workload")
    server = host.serve()
    ids = [os.urandom(32).hex() for _ in range(2)]
    cgroups = [Path(unified, f"docker-{id}.scope") for id in ids]
    try:
        def inside(i):
            cgroups[i].mkdir()
            return ["sh", "-c", f"cd {tmp_path}; echo $$ >{cgroups[i]}/cgroup.procs; "
                    f"mount -t overlay -o lowerdir=layer:empty overlay root{i}; "
                    f'exec unshare --pid --fork root{i}/workload "$@"', "-"]
        first = introduce(host, server, *inside(0))
        tell(first, "minor 9")
        host.run(*inside(1), "minor", "4")
        running, short = server.snapshot()["processes"]
        assert running["pid"] > first.inner and running["gc"]["count"] == 9
        assert short["complete"] and short["gc"]["count"] == 5
        assert [running["container"], short["container"]] == [id[:12] for id in ids]
        assert short["cgroup"] == f"/{cgroups[1].name}"
        assert server.total("probed_binaries") == 1
    finally:
        host.end()
        for cgroup in filter(Path.exists, cgroups):
            cgroup.rmdir()


def test_outsiders_are_not_counted_and_probes_go_with_the_collector(host, workload, start):
    program = host.copy(workload)
    server = host.serve()
    inside = introduce(host, server, program)
    outside = start(program, "-")
    tell(outside, "minor 50")
    assert (server.total("processes"), server.total("gc_collections_total")) == (1, 0)
    assert breakpoints(inside.outer, program) > 0
    os.kill(server.process.outer, signal.SIGKILL)
    wait_until(lambda: breakpoints(inside.outer, program) == 0)
    assert tell(inside, "light 3") == ["3"]


def test_pid_filter_probes_no_other(host, workload):
    program = host.copy(workload)
    chosen, other = host.start(program, "-"), host.start(program, "-")
    for process in (chosen, other):
        tell(process, "minor 1")
    server = host.serve("--pid", chosen.inner)
    for process in (chosen, other):
        tell(process, "minor 6")
    assert server.total("gc_collections_total") == 6
    assert breakpoints(other.outer, program) == 0


def test_file_overwritten_in_place_then_deleted(host, workload):
    program = host.copy(workload)
    server = host.serve()
    introduce(host, server, program).communicate()
    suspend(server.process, True)
    writer = host.start("cp", targets.workload("threaded"), program)
    with pytest.raises(subprocess.TimeoutExpired):
        writer.wait(0.2)
    suspend(server.process, False)
    assert writer.wait(10) == 0
    second = introduce(host, server, program)
    tell(second, "minor 4")
    process = server.snapshot()["processes"][0]
    assert "thr" in process["runtime"]["variant"] and process["gc"]["count"] == 4
    second.communicate()
    program.unlink()
    wait_until(lambda: server.total("probed_binaries") == 0)


def test_limits(host, workload):
    program = host.copy(workload)
    server = host.serve("--max-processes", "2", "--max-groups", "1")
    first = introduce(host, server, program)
    introduce(host, server, host.copy(workload, "second"))
    third = host.start(program, "-")
    tell(third, "minor 1")
    assert [server.total(name) for name in ("processes", "excess_processes")] == [2, 1]
    assert [group["command"] for group in server.snapshot()["groups"]] == ["workload", "(other)"]
    first.communicate()
    wait_until(lambda: third.inner in [each["pid"] for each in server.snapshot()["processes"]])
    assert [server.total(name) for name in ("excess_processes", "turned_away_processes_total",
                                            "lost_events_total")] == [0, 1, 0]


def test_bad_binaries_and_early_deaths_disturb_nothing(host, workload):
    steady = host.start(host.copy(workload, "steady"), "-")
    tell(steady, "minor 1")
    server = host.serve()
    damaged = host.copy(workload, "damaged")
    damaged.write_bytes(damaged.read_bytes().replace(b"(Gen: %2d)", b"(Gen= %2d)"))
    host.run(damaged, "sleep", "100")
    wait_until(lambda: server.total("failed_attaches_total") == 1)
    suspend(server.process, True)
    host.run(host.copy(workload, "missed"), "minor", "1")
    suspend(server.process, False)
    for i in range(8):
        host.run("timeout", "-s", "KILL", 0.005 * (i + 1), host.copy(workload, f"doomed{i}"),
                 "forever", check=False)
    tell(steady, "minor 11")
    snapshot = server.snapshot()
    by_name = {process["command"]: process for process in snapshot["processes"]}
    assert by_name["steady"]["gc"]["count"] == 11 and "damaged" not in by_name
    assert by_name["missed"]["gc"]["count"] is None
    assert not any(process["complete"] for process in snapshot["processes"])
    wait_until(lambda: server.total("processes") == 1)
    assert re.fullmatch(r"rtscope: not measuring \d+ \(damaged\): .*stat_endGC.*\n", server.stop())


def test_a_full_ring_loses_nothing(host, workload):
    program = host.copy(workload)
    server = host.serve()
    introduce(host, server, program)
    suspend(server.process, True)
    host.run(host.load, "spawn", 3200, host.copy("/bin/true", "unknown"))
    host.run(host.load, "spawn", 20, program, "minor", "2")
    suspend(server.process, False)
    assert [server.total(name) for name in ("gc_collections_total", "processes_ended_total",
                                            "lost_events_total")] == [60, 20, 0]


def test_hot_probes_are_paced(host):
    program = host.copy(RTSCOPE.parent / "runtime-stubs/sched", "sched")
    host.start(host.load, "spawn", 1000, program, stderr=subprocess.DEVNULL)
    server = host.serve("--with", "sched")
    wait_until(lambda: server.total("sched_runs_total") > 0)
    assert server.total("hot_probes_seconds_total") < server.total("watched_seconds_total")
    assert not any(process["complete"] for process in server.snapshot()["processes"]
                   if process["sched"]["run"] is not None)


def test_names_stay_text_and_arguments_stay_private(host, workload):
    server = host.serve()
    introduce(host, server, "env", "TOKEN=secret", host.copy(workload, HOSTILE_NAME), "+RTS",
              "-tsecret", "-RTS")
    text = server.get("/metrics")
    promtool("check", "metrics", input=text)
    assert f"command={json.dumps(HOSTILE_TEXT)}" in text
    assert server.snapshot()["processes"][0]["command"] == HOSTILE_TEXT
    assert "secret" not in text + server.get("/snapshot.json")


def test_bad_clients_and_a_port_in_use(host):
    server = host.serve()
    slow = [socket.create_connection(server.address) for _ in range(50)]
    for client in slow:
        client.sendall(b"GET /metr")
    for request in (b"\x00\xff\r\n\r\n", b"GET /" + b"a" * 100000, b"GET /metrics HTTP/9\r\n\r\n",
                    b"GET /snapshot.json HTTP/1.0\r\n\r\n"):
        with socket.create_connection(server.address) as client:
            client.sendall(request)
    assert server.get("/healthz") == "ok\n"
    for path, body, status in (("/nothing", None, 404), ("/metrics", b"x", 405)):
        with pytest.raises(urllib.error.HTTPError) as failure:
            DIRECT.open("http://%s:%d%s" % (*server.address, path), body)
        assert failure.value.code == status
    refusal(host.run(RTSCOPE, "serve", "--listen", server.address[1], check=False), "in use",
            "--listen")
    for address in ("127.0.0.1", "127.0.0.1:70000", "here:80"):
        refusal(host.run(RTSCOPE, "serve", "--listen", address, check=False), "such as")
    assert server.stop() == ""
    for client in slow:
        client.close()


def test_the_capabilities_of_the_unit_and_the_daemonset_are_enough(shared_dir):
    unit = (PACKAGING / "rtscope.service.in").read_text()
    names = re.findall(r"CAP_(\w+)", re.search(r"^AmbientCapabilities=.*", unit, re.M)[0])
    pod = yaml.safe_load((PACKAGING / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
    added = pod["containers"][0]["securityContext"]["capabilities"]["add"]
    assert pod["hostPID"] and added == [*names, "SYS_ADMIN"]
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 10):
        names.append("SYS_ADMIN")
    grants = ",".join(["-all", *(f"+{name.lower()}" for name in names)])
    with Host(shared_dir) as host:
        (shared_dir / "workload").chmod(0o700)
        server = host.serve(program=[
            "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", f"--inh-caps={grants}",
            f"--ambient-caps={grants}", f"--bounding-set={grants}", shared_dir / "rtscope"])
        tell(introduce(host, server, shared_dir / "workload"), "major 3")
        assert server.total("gc_collections_total") == 3 and server.total("gc_live_bytes") > 0
        assert "LEASE" in Path(f"/proc/{server.process.outer}/root/proc/locks").read_text()
        assert server.stop() == ""


def test_a_process_that_it_may_not_read_is_a_failure(shared_dir):
    with Host(shared_dir) as host:
        tell(host.start(shared_dir / "workload", "-"), "minor 1")
        server = host.serve(program=["setpriv", "--reuid=65534", "--inh-caps=+sys_admin",
                                     "--ambient-caps=+sys_admin", shared_dir / "rtscope"])
        assert server.total("failed_attaches_total") > 0
        assert "(workload): its code cannot be opened without CAP_SYS_PTRACE" in "".join(server.log)


def test_the_unit_is_sound(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("this host has no systemd")
    unit = tmp_path / "rtscope.service"
    unit.write_text((PACKAGING / "rtscope.service.in").read_text().replace(
        "@RTSCOPE_BINDIR@", str(RTSCOPE.parent)))
    result = rtscope("verify", unit, program="systemd-analyze")
    assert (result.returncode, result.stderr) == (0, "")


def test_prometheus_runs_the_rules_and_the_dashboard(host, workload, tmp_path, start):
    """Prometheus is a Go program, so it stays outside the namespace."""
    host.start(host.copy(workload), "forever")
    server = host.serve("--with", "causes")
    rules = PACKAGING / "alerts.yaml"
    promtool("check", "rules", rules)
    (tmp_path / "prometheus.yaml").write_text(json.dumps({
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(rules)],
        "scrape_configs": [{"job_name": "rtscope",
                            "static_configs": [{"targets": ["%s:%d" % server.address]}]}]}))
    log = tmp_path / "prometheus.log"
    start("prometheus", "--web.listen-address=127.0.0.1:0", "--config.file=prometheus.yaml",
          "--storage.tsdb.path=data", cwd=tmp_path, stderr=log.open("w"))
    address = wait_until(lambda: "Server is ready" in log.read_text() and re.search(
        r'Listening on" address=(\S+)', log.read_text()))[1]

    def query(expression):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        return [float(each["value"][1]) for each in json.load(DIRECT.open(url))["data"]["result"]]

    wait_until(lambda: query('ALERTS{alertname="GCShareHigh",command="workload"}'), 30)
    assert 0.25 < query("rtscope:gc_share:ratio_rate5m")[0] < 1
    assert query("count(ALERTS)") == [1]
    # Without its threshold, each alert has data.
    expressions = [re.sub(r" > [\d.]+", "", rule["expr"])
                   for rule in yaml.safe_load(rules.read_text())["groups"][0]["rules"]]
    for panel in json.loads((PACKAGING / "dashboard.json").read_text())["panels"]:
        expressions += [re.sub(r"\$\w+", ".*", target["expr"].replace("$__rate_interval", "1m"))
                        for target in panel["targets"]]
    for expression in expressions:
        values = query(expression)
        assert values and all(map(math.isfinite, values)), expression
