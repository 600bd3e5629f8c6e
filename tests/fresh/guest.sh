#!/usr/bin/env bash
# Runs in the guest of boot.sh, with nothing but the base system, systemd and the package.
set -euo pipefail
[ "$(systemd-detect-virt)" = qemu ] || { echo "guest.sh: only boot.sh may run this" >&2; exit 2; }

DROP_IN=/run/systemd/system/rtscope.service.d/without.conf
as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

fail() {
    echo "FAILED: $*"
    journalctl --no-pager --lines 30 --unit rtscope
    exit 1
}

property() { systemctl show --value --property "$1" rtscope; }

get() {
    { printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&0 && cat; } <>"/dev/tcp/127.0.0.1/${port:-9464}"
}

# False if it exits first.
wait_for_service() {
    until [[ $(get /healthz 2>/dev/null) == *ok ]]; do
        [ "$(property SubState)" = running ] || return 1
        sleep 0.5
    done
}

collections_of() {
    get /metrics | awk "/^rtscope_gc_collections_total.*command=\"$1\"/ { n += \$NF } END { print n + 0 }"
}

# start_target NAME COMMAND...: another user's process, which does the steps that `tell` gives it.
start_target() {
    local input
    mkfifo "$1.in"
    "${as_nobody[@]}" "${@:2}" - <"$1.in" >"$1.out" &
    # shellcheck disable=SC2034 # held open, so that the target sees no end of file
    exec {input}>"$1.in"
    tell "$1" minor 0
}

tell() {
    local before
    before=$(wc -l <"$1.out")
    echo "${*:2}" >"$1.in"
    until [ "$(wc -l <"$1.out")" -gt "$before" ]; do sleep 0.1; done
}

# Prints the first thing that the running service gets wrong.
fault() {
    wait_for_service || { echo "it exits"; return; }
    local ours own
    "${as_nobody[@]}" ./private churn 20000 +RTS -t --machine-readable 2>own
    own=$(sed -n 's/.*"num_GCs", "\([0-9]*\)".*/\1/p' own)
    ours=$(collections_of private)
    [ "$ours" = "$own" ] || { echo "it counts $ours collections, and GHC $own"; return; }
    tell deleted minor 7
    [ "$(collections_of 'ld-linux[^"]*')" = 7 ] || { echo "it misses a deleted library"; return; }
    grep -q "LEASE.* $(property MainPID) .*:$(stat -c %i private) " /proc/locks || echo "it holds no lease"
}

works() {
    local found
    found=$(fault)
    [ -z "$found" ] || fail "$1: $found"
    echo "ok: $1: $(collections_of private) collections, as GHC counts"
}

restart() {
    systemctl daemon-reload
    systemctl reset-failed rtscope
    systemctl restart rtscope
}

echo "Linux $(uname -r), $(systemctl --version | sed -n 1p)"
cd "$(mktemp -d)"
chmod 755 .
install -m 700 -o nobody /opt/workload private
install /opt/workload deleted
start_target private ./private
# Under the loader, the runtime's file is not the process's executable, as with a library.
start_target deleted /lib64/ld-linux-x86-64.so.2 ./deleted
rm deleted

systemctl --quiet enable --now rtscope
works "the unit, as installed"
[ "$(stat -c %u "/proc/$(property MainPID)")" != 0 ] || fail "it runs as root"
[[ $(get /metrics) == *'cgroup="/system.slice/guest.service"'* ]] || fail "it does not name the cgroup"

install /opt/workload later
start_target later ./later
for _ in {1..30}; do
    tell later minor 1
    [ "$(collections_of later)" = 0 ] || break
    sleep 1
done
[ "$(collections_of later)" -gt 0 ] || fail "it misses a program that starts later"
echo "ok: a program that starts later"

granted=$(property AmbientCapabilities)
echo "capabilities: $granted"
mkdir -p "$(dirname $DROP_IN)"
for capability in $granted; do
    # CAP_SYS_ADMIN includes these.
    [[ $granted == *cap_sys_admin* && $capability =~ bpf|perfmon|checkpoint_restore ]] && continue
    printf '[Service]\nAmbientCapabilities=~%s\n' "$capability" >$DROP_IN
    restart
    found=$(fault)
    [ -n "$found" ] || fail "$capability is not needed"
    echo "ok: without $capability, $found"
    journalctl --sync
    journalctl --output cat --identifier rtscope "_SYSTEMD_INVOCATION_ID=$(property InvocationID)" |
        sed -n '/serving/!{s/^/    /p;q}' || true
done
rm $DROP_IN

echo 'RTSCOPE_OPTIONS=--listen 127.0.0.1:9465 --runtime ghc' >/etc/default/rtscope
restart
port=9465 works "options in /etc/default/rtscope"
rm /etc/default/rtscope

earlier=$(property MainPID)
dpkg --install /opt/rtscope.deb >/dev/null
[ "$(property MainPID)" != "$earlier" ] || fail "an upgrade does not restart it"
works "an upgrade"

dpkg --purge rtscope >/dev/null
[ "$(property MainPID)" = 0 ] || fail "it outlives its package"
[ -z "$(find /etc/systemd -name 'rtscope*')" ] || fail "it stays enabled without its package"
tell private minor 1
echo "ok: removal stops it, and its targets go on"

systemctl daemon-reload
dpkg --install /opt/rtscope.deb >/dev/null
systemctl start rtscope
works "installed on a running system"
echo passed
