#!/usr/bin/env bash
# run.sh BUILD SECONDS [NAMES]: runs each fuzzer for that long, from seeds of our own.
# Any other file in a fuzzer's directory under BUILD is a seed too.
set -euo pipefail
build=$1 seconds=$2 here=$(dirname "$0")
work=$build/tests/fuzz
mkdir -p "$work"/{binary,snapshot,budget,seeds/{binary,snapshot,budget}}

# Small files, since a change to padding is a wasted run.
small=(-O2 -z noseparate-code -z max-page-size=16 -z common-page-size=16 -z norelro)
for name in go libc ocaml5 stock; do
    gcc "${small[@]}" -s -shared -fPIC -fno-semantic-interposition -Wl,-Bsymbolic -nostdlib \
        "$here/seed_$name.c" -o "$work/seeds/binary/$name"
done
for name in operands every_probe; do
    gcc "${small[@]}" -no-pie -I"$here/../../probes/include" "$here/../programs/$name.c" \
        -o "$work/seeds/binary/$name"
done
cp "$here/seed_snapshot.json" "$here"/../snapshots/*.json "$work/seeds/snapshot"
cp "$here/seed_budget.ini" "$here"/../snapshots/baselines/* "$work/seeds/budget"

# The last steps of each reader. A seed that is refused early would leave the rest untried.
declare -A deepest=(
    [binary]="parse_index symbols__sole instrumented__withhold parse_bounds pclntab__find
              plan_scheduler spawning__find ocaml5__plan_gauges promoted_bytes use_copy
              name_operations find_objects_after plan_other_marks objects_site"
    [snapshot]="read_bar read_row read_group ghc__summary write_cluster write_distribution
                bamboo__write html__write json__write"
    [budget]="parse_heading on_rule read_metric")

for name in ${3:-binary snapshot budget}; do
    "$work/fuzz_$name" -runs=0 -print_coverage=1 "$work/seeds/$name" >"$work/$name.log" 2>&1 ||
        { tail -40 "$work/$name.log"; exit 1; }
    for function in ${deepest[$name]}; do
        grep -q "^COVERED_FUNC: .* $function " "$work/$name.log" ||
            { echo "fuzz_$name: its seeds do not reach $function"; exit 1; }
    done
    "$work/fuzz_$name" -max_total_time="$seconds" -timeout=10 -artifact_prefix="$work/" \
        "$work/$name" "$work/seeds/$name" >"$work/$name.log" 2>&1 ||
        { tail -40 "$work/$name.log"; exit 1; }
    echo "fuzz_$name: $(tail -1 "$work/$name.log")"
done
