"""The programs that run on stock runtimes, and what their tests and benchmarks share."""
import json
import os
import shutil

import targets
from targets import CACHE, SOURCES

PYTHON = "/usr/bin/python3"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"


def ocaml_program(output, way, sources, libraries=(), env=None):
    """A stripped native program, one on the shared runtime, or bytecode with its runtime."""
    if any(targets.is_stale(output, SOURCES / source) for source in sources):
        output.parent.mkdir(parents=True, exist_ok=True)
        inputs = [*libraries, *(shutil.copy(SOURCES / source, output.parent) for source in sources)]
        steps = {"native": [["ocamlopt", "-ccopt", "-s", *inputs, "-o", output]],
                 "bytecode": [["ocamlc", "-custom", *inputs, "-o", output]],
                 "shared": [["ocamlopt", "-output-obj", *inputs, "-o", "whole.o"],
                            ["cc", "whole.o", "churn_hooks.o", "-L/usr/lib/ocaml", "-lasmrun_shared",
                             "-lm", "-Wl,-rpath,/usr/lib/ocaml", "-o", output]]}
        for step in steps[way]:
            targets.call(*step, cwd=output.parent, env=env)
    return output


def ocaml(way, env=None, name="ocaml"):
    return ocaml_program(CACHE / f"{name}-{way}" / "churn", way, ["churn_hooks.c", "churn.ml"],
                         env=env)


def ocaml5_home():
    return targets.conda("ocaml=5.3.0").parent


def ocaml5_settings():
    """What activating the package would set. Like any OCaml, it then links with -E."""
    home = ocaml5_home()
    return os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}",
                         "OCAMLLIB": f"{home}/lib/ocaml", "CONDA_OCAML_MKEXE": "cc -Wl,-E"}


def ocaml5(way):
    return ocaml(way, ocaml5_settings(), "ocaml5")


def ocaml5_domains(way):
    library = "runtime_events.cma" if way == "bytecode" else "runtime_events.cmxa"
    return ocaml_program(CACHE / f"ocaml5-domains-{way}" / "churn_domains", way,
                         ["churn_domains.ml"], ["-I", "+runtime_events", library],
                         ocaml5_settings())


def boehm():
    return targets.c_program("boehm_churn", "-pthread", "-lgc")


def own_figures(output):
    """The last line of JSON that a program printed."""
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])
