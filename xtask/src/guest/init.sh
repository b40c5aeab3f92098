#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: mounts what Linux programs expect, runs /command, gives the verdict and powers off.
# Any failure here ends this process, which panics the kernel: the guest then gives no verdict.
set -eu

/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin HOME=/root EYEWIT_GUEST=1
chmod 755 /
mkdir -p /dev /etc /proc /root /run /sys /tmp /var/lib /var/log
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
mount -t tmpfs tmpfs /tmp
mount -t tmpfs -o mode=755 tmpfs /run
ln -s /run /var/run
hostname localhost
echo '127.0.0.1 localhost' > /etc/hosts
ip link set lo up
for module in /modules/*; do
    [ ! -e "$module" ] || insmod "$module"
done

# The kernel's command line names the two ports.
status=0
sh /command < /dev/null > "${output:?}" 2>&1 || status=$?
# Setting a port's modes waits until its output has left, even if a stray process still holds it open.
stty -F "$output" sane
echo "$status" > "${verdict:?}"
poweroff -f
