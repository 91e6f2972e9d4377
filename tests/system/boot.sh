#!/bin/bash
# usage: boot.sh EMPTY_FOLDER
# Becomes systemd, as PID 1 of the fresh namespaces that container.py has made. Its root is a
# throwaway overlay on this machine's, with none of this machine's units, devices or state.
set -euo pipefail
[ $$ = 1 ]

mount -t tmpfs scratch "$1"
cd "$1"
mkdir upper work root
mount -t overlay overlay -o "lowerdir=/,upperdir=$1/upper,workdir=$1/work" root
cd root

for folder in dev run tmp var/tmp var/log usr/local {etc,usr/lib}/systemd/system{,-generators}; do
    mkdir -p "$folder"
    mount -t tmpfs -o mode=755 private "$folder"
done
chmod 1777 tmp var/tmp
rm -rf --one-file-system var/lib/narxd etc/narxd etc/credstore usr/sbin/policy-rc.d

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup sys/fs/cgroup
cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} dev
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ip link set lo up

units=usr/lib/systemd/system
cp "/$units"/systemd-journald.{service,socket} "$units"
for target in sysinit basic sockets shutdown; do
    printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"
done
printf '[Unit]\nWants=systemd-journald.service sockets.target\n' >"$units/multi-user.target"
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id

mkdir -p old
pivot_root . old
umount -l /old
mount --make-rshared / # within this namespace, which is how credentials reach a service
exec env -i container=test /lib/systemd/systemd --system --unit=multi-user.target --log-target=journal
