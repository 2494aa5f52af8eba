#!/usr/bin/env bats
# weir softroce with the real QEMU and the distribution's kernel. A boot takes seconds, so the first
# one does many things, and several tests look at what it left.
# shellcheck disable=SC2016
bats_require_minimum_version 1.5.0
load ../support/softroce

# An empty sysfs hides any device that this machine has.
GUEST=(env SYSFS_PATH=/nonexistent weir softroce)
INSIDE=(-- env -u SYSFS_PATH bash)

setup_file() {
  export WORK="$BATS_FILE_TMPDIR/a b,'c\"" MOUNT=$BATS_FILE_TMPDIR/mount:d
  export SCRATCH=$BATS_FILE_TMPDIR/scratch AWKWARD=$'two\nlines, $HOME \'"\\'
  mkdir "$WORK" "$MOUNT" "$SCRATCH"
  cd "$WORK" || return
  echo host >"$SCRATCH/note"
  seq 300000 | gzip -1 >input
  # A weir that counts its coverage writes to its build folder, and complains if it cannot.
  local build
  build=$(dirname "$(command -v weir)")/..
  TMPDIR=$SCRATCH "${GUEST[@]}" --timeout 300s --mount "$MOUNT" --mount "$build" "${INSIDE[@]}" \
    "$BATS_TEST_DIRNAME/tour.sh" "$AWKWARD" '' <input >stdout 2>stderr || echo $? >status
}

setup() { cd "$WORK" || return; }

@test "the streams are exact and separate, and the status is passed on" {
  cmp input stdout
  sed '/^weir softroce: \(fetching\|waiting\) /d' stderr | cmp - <(printf 'no newline\r')
  [[ $(<status) == 137 ]]
}

@test "the arguments, environment, folder, umask and user are the caller's" {
  printf '[%s]' "$AWKWARD" '' "$AWKWARD" "$WORK" "$PATH" "$(umask)" "$(id -u)" | cmp - caller
  [[ -O caller ]]
}

@test "verbs and RDMA CM work, with unlimited locked memory" {
  grep 'iters in' verbs
  grep 'ping data' cm
  [[ $(<locked) == unlimited ]]
}

@test "the network is the guest's alone, and the command may change it" {
  [[ $(<links) == "lo weir0" ]]
  grep '^127.0.0.1 ' resolved
  grep netem queues
}

@test "writes survive in shared folders, stay behind in temporary ones and fail elsewhere" {
  [[ $(<"$MOUNT/made") == guest ]]
  [[ $(<scratch) == $'host\nguest' && $(<"$SCRATCH/note") == host ]]
  grep 'Read-only file system' refused
}

@test "a killed process's mapped file reaches the host, and locks exclude" {
  [[ $(wc -c <mapped) == 1048576 && $(tail -c 4 mapped) == last ]]
  [[ $(<second-lock) == 1 ]]
}

@test "inside the guest, weir softroce just runs the command" {
  [[ $(<nested) == "$(<boot-id)" && $(<boot-id) != "$(</proc/sys/kernel/random/boot_id)" ]]
}

@test "a timeout ends a command that ignores SIGTERM" {
  run -124 "${GUEST[@]}" --timeout 2s -- \
    env --ignore-signal=TERM sleep 600
  [[ $output == *"timed out after 2 s" ]]
}

@test "output is live, and an interrupted command gets to finish" {
  "${GUEST[@]}" "${INSIDE[@]}" -c \
    'trap "echo tidy >interrupted; exit 6" INT; echo ready; sleep 600 & wait' >live 3>&- &
  eventually grep -qs ready live
  kill -INT $!
  status_of $!
  [[ $status == 6 && $(<interrupted) == tidy ]]
}
