#!/usr/bin/env bash
# fresh.sh COMMAND [ARGS]: what a new user meets on a minimal Debian 12. Needs root; see `./dev help`.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
checkout=${here%/tests/fresh}
PATH=$PATH:/usr/sbin:/sbin

say() { printf '== %s\n' "$*" >&2; }

# The mirrors, proxy and name service are this host's.
bootstrap() {
    local mirror security proxy=
    [ ! -e "$root" ] || { say "$root exists, and is not a root that this made"; exit 1; }
    mirror=$(mirror_of Debian) security=$(mirror_of Debian-Security)
    [ -n "$mirror" ] || { say "apt knows no Debian mirror; run apt-get update"; exit 1; }
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    proxy=${proxy:-${http_proxy:-}}
    say "bootstrapping Debian 12 in $root"
    http_proxy=$proxy isolated debootstrap --variant=minbase bookworm "$root" "$mirror" >/dev/null
    [ -z "$security" ] || echo "deb $security bookworm-security main" >>"$root/etc/apt/sources.list"
    [ -z "$proxy" ] || echo "Acquire::http::Proxy \"$proxy\";" >"$root/etc/apt/apt.conf.d/proxy"
    cp /etc/hosts "$root/etc"
    # The root shares this host's network, so no package may start its service.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    inside apt-get -qq update
    touch "$root/.fresh"
}

mirror_of() {
    # shellcheck disable=SC2016 # apt's own syntax
    apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# Whatever the command mounts or starts ends with it.
isolated() { unshare --mount --pid --fork --mount-proc --kill-child "$@"; }

inside() { isolated "$here/enter.sh" "$root" "$@"; }

install_inside() {
    inside env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "$@" \
        >/dev/null
}

try_dev() {
    if [ ! -d "$root/home/user" ]; then
        install_inside sudo
        inside useradd --create-home user
        echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
    fi
    rm -rf "$root/home/user/rtscope"
    # The checkout may be another user's, and git passes no setting on to the side that reads it.
    git -c advice.detachedHead=false clone --quiet \
        --upload-pack "git -c 'safe.directory=*' upload-pack" "file://$checkout" "$root/home/user/rtscope"
    inside chown -R user: /home/user
    say "./dev $*, in a clone of the latest commit, as an ordinary user"
    inside runuser -u user -- env PATH=/usr/local/bin:/usr/bin:/bin /home/user/rtscope/dev "$@"
}

try_service() {
    cpack --config "$checkout/build/CPackConfig.cmake" -B "$work/package" >/dev/null
    cp "$work"/package/*.deb "$root/opt/rtscope.deb"
    say "installing systemd and the package"
    install_inside --reinstall systemd-sysv /opt/rtscope.deb
    say "booting it"
    "$here/boot.sh" "$root" "$work" "$@"
}

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$(realpath -m "${FRESH_ROOT:-$work/root}")
[ -e "$root/.fresh" ] || bootstrap
if [ "$1" = service ]; then try_service "${@:2}"; else try_dev "$@"; fi
