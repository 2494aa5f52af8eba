# A pretend machine for `weir softroce`: its own sysfs, cache, kernel packages and programs.

pretend_machine() {
  cd "$BATS_TEST_TMPDIR" || return
  export HERE=$PWD SYSFS_PATH=$PWD/sys XDG_CACHE_HOME=$PWD/cache PATH=$PWD/bin:$PATH
  mkdir bin sys
  # No test may reach the real ones.
  for name in modprobe ip rdma apt-get apt-cache; do fake "$name" true; done
  # A pretend module's first line lists its dependencies.
  fake modinfo <<'END'
case $3 in *.xz) xz -dc "$3" ;; *.gz) gzip -dc "$3" ;; *) cat "$3" ;; esac | head -n 1
END
  fake_guest 'echo started >&3; echo ended 0 0 0 >&3'
}

# fake NAME [BODY]: a program that logs its call and runs BODY, or else standard input.
fake() {
  {
    echo '#!/bin/bash'
    echo "echo \"$1 \$*\" >>'$HERE/calls'"
    if (($# > 1)); then echo "$2"; else cat; fi
  } >"$HERE/bin/$1"
  chmod +x "$HERE/bin/$1"
}

# fake_guest BODY: a QEMU that keeps what it was given, then runs BODY with the ports as
# descriptors 0 to 3 and the console as 4.
fake_guest() {
  {
    cat <<'END'
echo $$ >"$HERE/qemu.pid"
while (($#)); do
  [[ $1 =~ ^socket,id=(.*),fd=(.*)$ ]] && declare "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
  [[ $1 == -initrd || $1 == -kernel ]] && cp "$2" "$HERE/given$1"
  shift
done
exec 90<&"$stdin" 91>&"$stdout" 92>&"$stderr" 93>&"$control" 4>&1 0<&90 1>&91 2>&92 3>&93
END
    echo "$1"
  } | fake "qemu-system-$(uname -m)"
}

fake_device() { # NAME TYPE STATE [PARENT]
  local device=$SYSFS_PATH/class/infiniband/$1
  mkdir -p "$device/ports/1"
  echo "$2" >"$device/node_type"
  echo "$3" >"$device/ports/1/state"
  [[ -z ${4:-} ]] || echo "$4" >"$device/parent"
}

fake_kernel() { # ROOT VERSION
  local modules=$1/lib/modules/$2
  mkdir -p "$1/boot" "$modules/kernel/net"
  echo "image $2" >"$1/boot/vmlinuz-$2"
  printf 'kernel/%s.ko\n' virtio_pci virtio_console overlay dummy >"$modules/modules.builtin"
  printf '\ncode of 9pnet\n' | gzip >"$modules/kernel/net/9pnet.ko.gz"
  printf '\ncode of ib-core\n' | xz >"$modules/kernel/ib-core.ko.xz"
  echo 9pnet | tee "$modules/kernel/9p.ko" >"$modules/kernel/net/9pnet_virtio.ko"
  echo ib-core,dummy | tee "$modules/kernel/rdma_rxe.ko" >"$modules/kernel/rdma_ucm.ko"
}

fake_package() { # NAME, which is also the folder with its files
  install -d "$1/DEBIAN"
  printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: all' 'Maintainer: none' \
    'Description: none' >"$1/DEBIAN/control"
  dpkg-deb -Znone --root-owner-group -b "$1" "$1.deb" >/dev/null
}

# eventually COMMAND...: waits for it to succeed.
eventually() {
  for _ in {1..3000}; do
    "$@" && return
    sleep 0.1
  done
  return 1
}

is_gone() { # PID
  ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# status_of PID: waits for a background job and sets $status.
# shellcheck disable=SC2034
status_of() {
  status=0
  wait "$1" || status=$?
}
