#!/bin/bash
# Runs in the guest, and leaves in the current folder what boot.bats wants to know.
printf '[%s]' "$@" "$AWKWARD" "$PWD" "$PATH" "$(umask)" "$(id -u)" >caller
ulimit -l >locked
cat /proc/sys/kernel/random/boot_id >boot-id
weir softroce -- cat /proc/sys/kernel/random/boot_id >nested

retry() { # Until the server listens.
  for _ in {1..100}; do
    "$@" 2>&1 && return
    sleep 0.1
  done
}
ibv_rc_pingpong -g 1 -n 10 >/dev/null &
retry ibv_rc_pingpong -g 1 -n 10 localhost >verbs
rping -s -a 192.0.2.1 -C 1 &>/dev/null &
retry rping -c -a 192.0.2.1 -C 1 -v >cm

(cd /sys/class/net && echo *) >links
getent ahostsv4 localhost >resolved
/sbin/tc qdisc add dev weir0 root netem delay 1ms
/sbin/tc qdisc show >queues

echo guest >"$MOUNT/made"
echo guest >>"$TMPDIR/note"
cat "$TMPDIR/note" >scratch
LC_ALL=C mkdir /usr/weir-test 2>refused

flock lock flock --nonblock lock true
echo $? >second-lock

sleep 600 & # Left running, with the streams open.
cat >/dev/stdout
printf 'no newline\r' >/dev/stderr
exec python3 -c '
import mmap, os
file = os.open("mapped", os.O_RDWR | os.O_CREAT, 0o644)
os.posix_fallocate(file, 0, 1 << 20)
pages = mmap.mmap(file, 0)
pages[-4:] = b"last"
os.kill(os.getpid(), 9)'
