#!/usr/bin/env bats
# weir softroce without a guest: usage, finding a device, and --host.
# shellcheck disable=SC2016
bats_require_minimum_version 1.5.0
load ../support/softroce

setup() { pretend_machine; }

with_device() { fake_device any0 '1: CA' '4: ACTIVE' eth0; }

@test "bad usage exits with 2, on any machine" {
  with_device
  touch file
  run -2 weir softroce
  run -2 weir softroce --timeout soon -- true
  [[ $output == *--timeout* ]]
  run -2 weir softroce --host --kvm -- true
  run -2 weir softroce --mount absent -- true
  [[ $output == *"cannot share 'absent'"* ]]
  run -2 weir softroce --mount file -- true
  run -2 weir softroce --mount /proc -- true
  [[ ! -e calls ]]
}

@test "a command that does not exist gives 127 without a boot" {
  run -127 weir softroce -- no-such-command
  [[ $output == *"no-such-command: command not found" ]]
  run -127 weir softroce -- ./no-such-file
  [[ ! -e calls ]]
}

@test "with a device, the command just runs" {
  with_device
  for limit in 0 600s; do
    WORD='a b' run -7 weir softroce --timeout $limit -- \
      sh -c 'cat; echo "$WORD" "$@"; exit 7' sh -- --kvm <<<input
    [[ $output == $'input\na b -- --kvm' ]]
    touch plain
    run -126 weir softroce --timeout $limit -- ./plain
  done
  run -137 weir softroce --timeout 600s -- sh -c 'kill -KILL $$'
  [[ ! -e calls ]]
}

@test "hardware, Soft-iWARP, a dead link and a device with no node do not count" {
  fake_device mlx5_0 '1: CA' '4: ACTIVE'
  fake_device siw0 '4: RNIC' '4: ACTIVE' eth0
  fake_device rxe1 '1: CA' '1: DOWN' eth1
  fake_device rxe2 '1: CA' '4: ACTIVE' eth2
  mkdir -p sys/class/infiniband_verbs/uverbs9999
  echo rxe2 >sys/class/infiniband_verbs/uverbs9999/ibdev
  run -3 weir softroce -- true
  [[ $output == *"apt knows neither"* ]]
  run -1 grep -E '^(modprobe|ip|rdma) ' calls
}

@test "--kernel boots a guest even where there is a device" {
  with_device
  fake_kernel root 6.1
  weir softroce --kernel root -- false
}

@test "a timeout gives 124, even if the command ignores SIGTERM" {
  with_device
  run -124 weir softroce --timeout 50ms -- sleep 600
  [[ $output == "weir softroce: sleep timed out after 50 ms" ]]
  run -124 env --ignore-signal=TERM weir softroce --timeout 50ms -- sleep 600
}

@test "a signal reaches the command, and its children do not outlive it" {
  with_device
  weir softroce --timeout 600s -- \
    sh -c 'trap "exit 9" HUP; nohup sleep 600 & echo $! >child; wait' 3>&- &
  eventually test -s child
  kill -HUP $!
  status_of $!
  ((status == 9))
  eventually is_gone "$(<child)"
}

@test "--host adds a device once" {
  fake rdma "$(declare -f fake_device); fake_device rxe0 '1: CA' '4: ACTIVE' weir0"
  run -0 weir softroce --host -- echo first
  [[ $output == first ]]
  weir softroce --host -- true
  diff calls - <<'END'
modprobe --all rdma_rxe rdma_ucm
ip link add weir0 mtu 9000 type dummy
ip address replace 192.0.2.1/24 dev weir0
ip link set weir0 up
rdma link add rxe0 type rxe netdev weir0
END
}

@test "--host skips what exists, and notices a device that stays down" {
  mkdir -p sys/class/net/weir0
  echo 5 >sys/class/net/weir0/ifindex
  fake_device rxe0 '1: CA' '1: DOWN' weir0
  run -3 weir softroce --host -- true
  [[ $output == *"leave out --host"* ]]
  run -1 grep 'link add' calls
}

@test "--host stops at the first refusal" {
  fake modprobe 'echo Operation not permitted >&2; exit 1'
  run -3 weir softroce --host -- touch ran
  [[ $output == *"needs root"*"Operation not permitted" && ! -e ran ]]
  run -1 grep '^ip ' calls
}
