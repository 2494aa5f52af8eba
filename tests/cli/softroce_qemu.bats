#!/usr/bin/env bats
# How weir softroce starts QEMU and talks to the guest, which a script plays here.
# shellcheck disable=SC2016,SC2119,SC2120
bats_require_minimum_version 1.5.0
load ../support/softroce

setup() {
  pretend_machine
  fake_kernel root 6.1
}

guest() { weir softroce --kernel root "$@" -- true; }

start_guest() {
  weir softroce --kernel root -- true 3>&- &
  eventually test -e waiting
}

# A guest that shows the signal it is sent, and whose command then exits with 5.
OBEDIENT='read -r signal <&3; echo "$signal" >signal; echo ended 5 0 0 >&3; exec sleep 600'

@test "the guest is emulated and has no network, and only --kvm changes the first" {
  guest
  grep -q -- '-accel tcg.* -nic none' calls
  run -1 grep -- '-accel kvm' calls
  fake_guest 'echo "failed to initialize kvm" >&4; exit 1'
  run -3 guest --kvm
  [[ $output == *"/dev/kvm"*"failed to initialize kvm" ]]
  grep -q -- '-accel kvm -cpu host .* -nic none' calls
}

@test "only the current folder and the mounts are exported for writing, each once" {
  mkdir -p work/inner work-too 'a,b c'
  ln -s work-too link
  cd work
  weir softroce --kernel ../root --mount inner --mount ../link --mount '../a,b c' --mount . -- true
  run -0 grep -oP 'path=\K.*?(?=,security_model)' ../calls
  top=$(realpath ..)
  [[ $output == "$(printf '%s\n' / "$top/a,,b c" "$top/work" "$top/work-too")" ]]
  grep -q 'path=/,[^ ]*readonly=on' ../calls
}

@test "a missing program comes with its package" {
  mkdir few
  ln -s "$(command -v weir)" /bin/true few
  echo image >bzImage
  run -3 env PATH="$PWD/few" weir softroce --kernel bzImage -- true
  [[ $output == *"install the package qemu-system-"* ]]
  cp /bin/true bin/busybox
  run -3 guest
  [[ $output == *"install the package busybox-static" ]]
}

@test "output that arrives after the status is not lost" {
  fake_guest 'echo started >&3; echo ended 4 1000000 3 >&3
    head -c 1000000 /dev/zero; printf err >&2; exec sleep 600'
  guest >out 2>err || status=$?
  [[ $status == 4 && $(wc -c <out) == 1000000 && $(<err) == err ]]
  is_gone "$(<qemu.pid)"
}

@test "input reaches the guest, with its end; a closed one is empty" {
  fake_guest 'echo started >&3; cat >got; echo ended 0 0 0 >&3'
  seq 100000 | guest
  seq 100000 | cmp - got
  guest <&-
  [[ ! -s got ]]
}

@test "input that nobody reads holds nothing up" {
  fake_guest 'echo started >&3; head -c 1 >got; echo ended 0 0 0 >&3'
  yes | guest
  [[ $(<got) == y ]]
}

@test "a guest that dies is reported with the end of its console" {
  fake_guest 'echo started >&3; echo partial; seq 1000 >&4
    printf "Kernel panic - out of luck\r\nCall Trace\r\n" >&4'
  run -3 guest
  [[ $output == partial*"died while the command ran"*$'\n1000\nKernel panic - out of luck' ]]
}

@test "a timeout asks the guest to stop" {
  fake_guest "echo started >&3; $OBEDIENT"
  run -124 guest --timeout 10ms
  [[ $output == *"timed out"* && $(<signal) == 15 ]]
}

@test "a signal is passed on, and the status is still the command's" {
  fake_guest "echo started >&3; read -r; touch waiting; $OBEDIENT"
  weir softroce --kernel root -- true <<<line 3>&- &
  eventually test -e waiting
  kill -INT $!
  status_of $!
  [[ $status == 5 && $(<signal) == 2 ]]
}

@test "no QEMU outlives a signal during boot" {
  fake_guest 'touch waiting; exec sleep 600'
  for signal in 2 15 9; do
    rm -f waiting
    start_guest
    kill -$signal $!
    status_of $!
    ((status == 128 + signal))
    eventually is_gone "$(<qemu.pid)"
  done
}

@test "a reader that leaves means SIGPIPE, and a full disk an error" {
  fake_guest "echo started >&3; yes & $OBEDIENT"
  guest | head -n 1
  [[ $(<signal) == 13 ]]
  guest >/dev/full 2>said || status=$?
  [[ $status == 3 && $(<said) == *"No space left"* ]]
}
