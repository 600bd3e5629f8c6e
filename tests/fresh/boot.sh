#!/usr/bin/env bash
# boot.sh ROOT WORK [VMLINUZ]: boots a copy of ROOT under emulation, and runs guest.sh in it.
set -euo pipefail
here=$(dirname "$0") root=$1 work=$2

from_tests() { PYTHONPATH=$here/../e2e /usr/bin/python3 -c "import $1; print($1.$2)"; }

kernel=${3:-$(from_tests test_old_kernel 'kernel_image()')}
install "$(from_tests targets 'workload("plain")')" "$here/guest.sh" "$root/opt"
cat >"$root/etc/systemd/system/guest.service" <<'END'
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
ExecStart=/opt/guest.sh
StandardOutput=file:/dev/ttyS1
END
mkfs.ext4 -q -d "$root" "$work/disk" 2G >/dev/null

# This kernel has NVMe and ext4 built in, so it needs no initrd. The second port is guest.sh's alone.
timeout --foreground 900 qemu-system-x86_64 -accel tcg -smp 2 -m 1024 -nic none -display none -no-reboot \
    -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=disk \
    -serial "file:$work/console" -serial stdio -kernel "$kernel" \
    -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 panic=-1 systemd.wants=guest.service \
             systemd.mask=getty.target" </dev/null | tee "$work/log"
grep -q '^passed' "$work/log" && exit
[ -s "$work/log" ] || tail -40 "$work/console"
exit 1
