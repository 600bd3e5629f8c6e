"""The core on Debian 12's own kernel under emulation. It has no uprobe_multi, and no optimised nops."""
import json
import re
import shutil
import subprocess

import pytest

import targets
from harness import RTSCOPE, checked, pairs, rtscope

pytestmark = pytest.mark.once

SCRIPT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export RTSCOPE_DEBUG=1
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
case_of() { name=$1; shift; "$@" >out 2>&1 </dev/null; echo "<<$name"; cat report 2>/dev/null || cat out
    echo ">>"; rm -f report; }
json="rtscope run --format json -o report"
case_of doctor rtscope doctor
case_of threaded rtscope run -f ghc-machine -o report \
    threaded threads 4000 +RTS -N2 -town --machine-readable
case_of own cat own
case_of shared $json sh -c 'shared minor 7 fork minor 2'
case_of killed $json threaded light 30000 signal 9
case_of freed $json spawner run /bin/threaded minor 3
case_of vm $json --with counters vm
mkfifo in; threaded - +RTS -I0 <in >replies & exec 3>in
echo minor 1 >&3; until [ -s replies ]; do sleep 0.1; done
rtscope attach $! --format json -o attached 3>&- & collector=$!
until grep -q '^7 [^ ]* 0x[2-9]' /proc/$collector/syscall
do kill -0 $collector || break; sleep 0.1; done
echo minor 9 >&3; exec 3>&-; wait
case_of attach cat attached
for with in sched causes; do
    mkfifo $with; threaded - +RTS -I0 <$with >$with.replies & exec 3>$with
    echo minor 1 >&3; until [ -s $with.replies ]; do sleep 0.1; done
    rtscope top --with $with --duration 1min --format json -o topped 3>&- & collector=$!
    until grep -q '^7 [^ ]* 0x4' /proc/$collector/syscall
    do kill -0 $collector || break; sleep 0.1; done
    threaded minor 5; kill $collector; wait $collector; exec 3>&-; wait
    case_of top_$with cat topped
done
poweroff -f
"""


def kernel_image():
    image = targets.CACHE / "vmlinuz"
    if not image.exists():
        depends = subprocess.check_output(["apt-cache", "depends", "linux-image-cloud-amd64"], text=True)
        place = targets.CACHE / "kernel"
        place.mkdir(parents=True, exist_ok=True)
        targets.call("apt-get", "-qq", "download", re.search(r"Depends: (\S+)", depends)[1], cwd=place)
        targets.call("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar -x ./boot", cwd=place)
        shutil.move(next(place.glob("boot/vmlinuz-*")), image)
        shutil.rmtree(place)
    return image


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("guest")
    for name in ("bin", "proc", "sys", "dev", "tmp"):
        (root / name).mkdir()
    programs = {"rtscope": RTSCOPE, "vm": targets.ROOT / "build/runtime-stubs/vm",
                "threaded": targets.workload("threaded"), "shared": targets.workload("shared"),
                "spawner": targets.go("spawner", "plain", [])}
    for name, program in programs.items():
        shutil.copy(program, root / "bin" / name)
        libraries = re.findall(r"/\S+", rtscope(program, program="ldd").stdout)
        targets.call("cp", "--dereference", "--parents", "/bin/busybox", *libraries, root)
    (root / "init").write_text(SCRIPT)
    (root / "init").chmod(0o755)
    targets.call("sh", "-c", "find . | cpio --quiet -o -H newc >../initrd", cwd=root)
    console = subprocess.check_output(
        ["qemu-system-x86_64", *"-accel tcg -smp 2 -m 1024 -nic none -nographic -no-reboot".split(),
         "-kernel", kernel_image(), "-initrd", root.parent / "initrd",
         "-append", "console=ttyS0 loglevel=1 panic=-1"],
        stdin=subprocess.DEVNULL, timeout=150, text=True, errors="replace")
    return dict(re.findall(r"<<(\w+)\n(.*?)^>>", console, re.S | re.M))


def processes(text):
    assert text.startswith("{"), text
    return checked(json.loads(text))["processes"]


def test_it_takes_the_perf_route(cases):
    assert "Linux 6.1." in cases["doctor"] and "perf events" in cases["doctor"]
    assert "MISSING" not in cases["doctor"]


def test_counts_equal_the_runtimes_own(cases):
    ours, theirs = pairs(cases["threaded"]), pairs(cases["own"])
    for key in ("num_GCs", "allocated_bytes", "copied_bytes", "max_live_bytes", "gen_0_par_collections"):
        assert ours[key] == theirs[key] > 0


def test_a_shared_runtime_and_a_fork(cases):
    assert [(each["gc"]["count"], each["complete"]) for each in processes(cases["shared"])] == [
        (3, True), (8, True)]


def test_a_killed_target_keeps_its_totals(cases):
    (process,) = processes(cases["killed"])
    assert process["exit"]["signal"] == 9 and process["gc"]["allocated_bytes"] > 1e6


def test_a_process_that_was_set_free_is_recalled(cases):
    assert [(each["runtime"]["name"], each["complete"]) for each in processes(cases["freed"])] == [
        ("ghc", True), ("go", True)]


def test_declared_figures(cases):
    (process,) = processes(cases["vm"])
    assert process["complete"] and all(metric["count"] > 0 for metric in process["metrics"])


def test_attach(cases):
    assert processes(cases["attach"])[0]["gc"]["count"] == 10


@pytest.mark.parametrize("case", ["top_sched", "top_causes"])
def test_top(cases, case):
    (ended,) = [each for each in processes(cases[case]) if each["exit"]["code"] == 0]
    assert ended["complete"] and ended["gc"]["count"] == 6 and ended["time"]["gc"]["cpu_ns"] > 0
