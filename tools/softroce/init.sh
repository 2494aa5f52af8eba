#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It builds a likeness of the host under /new, adds a Soft-RoCE device
# and runs the command there. /job (see initrd.c) defines the upper-case variables, each_folder and
# become_command.
#
# The console is only for our own troubles. The command's streams each have a virtio port, and a
# fourth carries the conversation that relay.c describes. The host ends the guest; if this script
# ends first, the kernel panics and the host shows the console.
set -eu
export PATH=/bin
# shellcheck source=/dev/null
. /job

mount_9p() { # TAG OPTIONS FOLDER
  mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$2" "$1" "$3"
}

mount_folder() { # KIND INDEX PATH
  [ -d "/new$3" ] || mkdir -p "/new$3"
  if [ "$1" = share ]; then
    # With less caching a file cannot be mapped shared; with more, writes are held back.
    mount_9p "share$2" cache=mmap "/new$3"
    return
  fi
  # The layers go by plain names, because an overlay's options cannot hold every path.
  mkdir -p "/layers/$2/host" "/layers/$2/changes" "/layers/$2/work"
  cd "/layers/$2"
  mount --bind "/host$3" host
  chown "$(stat -c %u:%g host)" changes
  chmod "$(stat -c %a host)" changes
  mount -t overlay -o lowerdir=host,upperdir=changes,workdir=work overlay "/new$3"
  cd /
}

mount_if_root() { [ "$3" != / ] || mount_folder "$@"; }
mount_unless_root() { [ "$3" = / ] || mount_folder "$@"; }

mount_files() {
  mount_9p host ro,cache=loose /host
  mount --bind /host /new
  mount -t tmpfs layers /layers
  each_folder mount_if_root
  mount -t sysfs sysfs /new/sys
  mount -t devtmpfs devtmpfs /new/dev
  mkdir /dev/shm /dev/pts
  mount -t tmpfs shm /new/dev/shm
  mount -t devpts devpts /new/dev/pts
  ln -s /proc/self/fd /dev/fd
  ln -s fd/0 /dev/stdin
  ln -s fd/1 /dev/stdout
  ln -s fd/2 /dev/stderr
  each_folder mount_unless_root
  # The host sees a mapped file's changes within seconds, even if the guest dies unwarned.
  echo 100 >/proc/sys/vm/dirty_expire_centisecs
  echo 100 >/proc/sys/vm/dirty_writeback_centisecs
}

add_network() {
  hostname "$NAME"
  printf '127.0.0.1 localhost\n%s %s\n' "$ADDRESS" "$NAME" >/layers/hosts
  [ -z "$HOSTS_FILE" ] || mount --bind /layers/hosts "/new$HOSTS_FILE"
  ip link set lo up
  ip link add "$LINK" type dummy
  ip link set "$LINK" mtu "$MTU" up
  ip address add "$ADDRESS/24" dev "$LINK"
  chroot /new "$RDMA" link add "$DEVICE" type rxe netdev "$LINK"
}

port() { # NAME
  local file
  # The driver learns the names some time after it has loaded.
  until file=$(grep -lsx "$1" /sys/class/virtio-ports/*/name); do sleep 0.05; done
  file=${file%/name}
  echo "/dev/${file##*/}"
}

# A port can be opened only once, which would break "> /dev/stdout", so the command gets a pipe.
# dd counts the bytes, so that the host can tell when it has them all.
carry_out() { # STREAM
  mkfifo -m 666 "/$1"
  dd if="/$1" of="$(port "$1")" bs=32768 2>"/$1.count" &
}

bytes_carried() { sed -n 's/ bytes.*//p' "/$1.count"; }

obey_signal() {
  read -r signal <&3
  kill "-$signal" -1 || true # The command may not exist yet.
  sleep "$GRACE_SECONDS"
  kill -KILL -1
}

# This is the first process of a PID namespace. When it ends, the kernel kills and waits for all
# that the command left running, so that their files are unmapped and their pipes closed.
# shellcheck disable=SC3045 # busybox's ulimit has -l and -n.
supervise() {
  mount -t proc proc /new/proc
  # A mere chroot would forbid user namespaces. This shell keeps the old root.
  cd /new
  mount --move . /
  chmod 666 /proc/self/fd/0
  ulimit -l unlimited
  ulimit -n "$OPEN_FILES" || true
  umask "$UMASK"
  echo started >&3
  obey_signal &
  (become_command >/stdout 2>/stderr 3>&-) || exit
}

boot() {
  /busybox mkdir -p /bin /dev /proc /sys /host /new /layers
  /busybox --install -s /bin
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t devtmpfs devtmpfs /dev
  for module in /*.ko; do
    case $module in
    '/*.ko') ;; # Everything is built in.
    *-dummy.ko) insmod "$module" numdummies=0 ;;
    *) insmod "$module" ;;
    esac
  done
  mount_files
  add_network

  exec 3<>"$(port control)"
  carry_out stdout
  out=$!
  carry_out stderr
  err=$!
  status=0
  # In the background, or the pipeline would wait for the end of an input that nobody reads.
  { dd if="$(port stdin)" bs=32768 2>/dev/null & } | unshare -p -f /init supervise || status=$?
  sync
  wait "$out" "$err"
  echo "ended $status $(bytes_carried stdout) $(bytes_carried stderr)" >&3
  sleep 2147483647
}

if [ "${1:-}" = supervise ]; then supervise; else boot; fi
