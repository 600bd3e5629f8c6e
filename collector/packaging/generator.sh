#!/bin/sh
# A systemd generator, so it runs at each boot and reload, and follows the kernel that is running.
# Before Linux 6.10 rtscope attaches through perf events, whose uprobes are for CAP_SYS_ADMIN alone.
set -eu
printf '6.10\n%s\n' "$(uname -r)" | sort --version-sort --check=quiet && exit

mkdir -p "$1/rtscope.service.d"
cat >"$1/rtscope.service.d/10-old-kernel.conf" <<END
# Written by $0, since this kernel is older than Linux 6.10.
[Service]
AmbientCapabilities=CAP_SYS_ADMIN
CapabilityBoundingSet=CAP_SYS_ADMIN
END
