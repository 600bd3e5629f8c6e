"""A PID namespace to stand for a host, where the only runtimes are private copies.

`top` and `serve` probe each runtime file that they see for every process on the machine. So
nothing that maps a shared one, Python included, may run inside.
"""
import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import targets
from harness import RTSCOPE, state, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
HOSTILE_NAME = os.fsdecode(b'x\x1b[2J"\\\n\xff')
HOSTILE_TEXT = r'x\x1b[2J"\\x0a\xff'


def only_child(pid):
    return int(wait_until(Path(f"/proc/{pid}/task/{pid}/children").read_text))


class Host:
    def __init__(self, directory):
        self.directory = directory
        self.started = []
        self.unshare = subprocess.Popen(
            ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c",
             "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.unshare.stdout.readline()
        self.enter = ["nsenter", "-t", only_child(self.unshare.pid), "-p", "-m",
                      f"--wd={directory}"]
        self.load = targets.c_program("host_load")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        """The end of its first process ends all that are inside."""
        self.unshare.stdin.close()
        for process in [*self.started, self.unshare]:
            process.send_signal(signal.SIGCONT)
            with process:
                process.wait()

    def copy(self, program, name="workload"):
        return Path(shutil.copy(program, self.directory / name))

    def start(self, *command, **options):
        """Its `outer` is the command's PID here, and `inner` its PID inside."""
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        process = subprocess.Popen(
            list(map(str, [*self.enter, "sh", "-c", 'echo $$; read go; exec "$@"', "-", *command])),
            text=True, **(pipes | options))
        self.started.append(process)
        process.inner = int(process.stdout.readline())
        process.outer = only_child(process.pid)
        print(file=process.stdin, flush=True)
        return process

    def run(self, *command, check=True, **options):
        result = subprocess.run(list(map(str, [*self.enter, *command])), capture_output=True,
                                text=True, timeout=200, **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    def serve(self, *options, program=(RTSCOPE,)):
        return Server(self.start(*program, "serve", "--listen", "127.0.0.1:0", *options))

    @staticmethod
    def wait_for_poll(collector):
        """Its main loop polls four descriptors, and its window is open by then."""
        call = Path(f"/proc/{collector.outer}/syscall")
        wait_until(lambda: re.match(r"7 \w+ 0x4 ", call.read_text()))


def suspend(process, stopped):
    """nsenter stops when its child does, and passes SIGCONT on."""
    if stopped:
        os.kill(process.outer, signal.SIGSTOP)
        wait_until(lambda: state(process.pid) == "T")
    else:
        process.send_signal(signal.SIGCONT)


class Server:
    def __init__(self, process):
        self.process = process
        self.log = []
        while not (found := re.search(r"serving http://(.*):(\d+)/", "".join(self.log))):
            self.log.append(process.stderr.readline())
            assert self.log[-1], self.log
        self.address = found[1], int(found[2])

    def get(self, path):
        with DIRECT.open("http://%s:%d%s" % (*self.address, path), timeout=20) as response:
            return response.read().decode()

    def seconds_for(self, path):
        began = time.perf_counter()
        self.get(path)
        return time.perf_counter() - began

    def resident_kib(self):
        status = Path(f"/proc/{self.process.outer}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1])

    def snapshot(self):
        return json.loads(self.get("/snapshot.json"))

    def metrics(self):
        """By name and labels, as they are written."""
        lines = [line.rpartition(" ") for line in self.get("/metrics").split("\n")[:-1]]
        return {series: float(value) for series, _, value in lines if series[0] != "#"}

    def total(self, name):
        return sum(value for series, value in self.metrics().items()
                   if series.partition("{")[0] == f"rtscope_{name}")

    def stop(self):
        """Gives the rest of its log."""
        os.kill(self.process.outer, signal.SIGTERM)
        log = self.process.stderr.read()
        assert self.process.wait() == 0, log
        return log
