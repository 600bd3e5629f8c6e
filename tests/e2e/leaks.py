"""Finds BPF objects that our collectors leave, on a machine where others' come and go."""
import json
import os
import re
import subprocess
import uuid
from pathlib import Path

from harness import wait_until

KINDS = ("link", "prog", "map")


def listing():
    """Each object, as its kind and id, with those that it keeps alive."""
    found = {}
    for kind in KINDS:
        # It fails if an object goes while it is being listed.
        result = wait_until(lambda: (attempt := subprocess.run(
            ["/usr/sbin/bpftool", "-j", kind], capture_output=True)).returncode == 0 and attempt)
        for item in json.loads(result.stdout):
            found[kind, item["id"]] = {("prog", item.get("prog_id")),
                                       *(("map", id) for id in item.get("map_ids", ()))}
    return found


def read(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def descriptors(process):
    try:
        return list((process / "fdinfo").iterdir())
    except OSError:
        return []


class Leaks:
    """Start our collectors with `environment`, which marks them and whatever they fork."""

    def __init__(self):
        self.mark = uuid.uuid4().hex
        self.environment = os.environ | {"RTSCOPE_TEST_MARK": self.mark}
        self.before = set(listing())

    def processes(self, ours):
        return [process for process in Path("/proc").glob("[0-9]*")
                if (self.mark in read(process / "environ")) == ours]

    def suspects(self):
        """The new objects that no process of anyone else's keeps alive."""
        objects = listing()
        held = {(kind, int(id)) for process in self.processes(ours=False)
                for entry in descriptors(process)
                for kind, id in re.findall(r"^(link|prog|map)_id:\s*(\d+)", read(entry), re.M)}
        for _ in KINDS:
            held |= {kept for holder in held for kept in objects.get(holder, ())}
        return set(objects) - self.before - held

    def assert_none(self):
        """Another's object is a suspect only for a moment, as it is made or freed."""
        left = self.suspects()

        def are_cleared():
            left.intersection_update(self.suspects())
            return not left

        wait_until(are_cleared)
        assert self.processes(ours=True) == []
