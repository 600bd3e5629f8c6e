#!/usr/bin/env bash
# enter.sh ROOT COMMAND...: runs it in ROOT, as the first process of new mount and PID namespaces.
set -euo pipefail
[ $$ = 1 ] || { echo "enter.sh: only fresh.sh may run this" >&2; exit 2; }

mount --bind "$1" "$1"
cd "$1"
shift
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
# Under chroot, a process that joins one of the tests' mount namespaces would land in the host's root.
pivot_root . mnt
hash -r
umount --lazy /mnt
cd /
# Not by exec: this shell stays, to reap orphans.
env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 "TERM=${TERM:-dumb}" "$@"
