#!/usr/bin/env bats

@test "info lists the limit, settings, flaws and faults" {
  run bash -c 'ulimit -l 32 && weir info'
  [ "$status" -eq 0 ]
  [[ $output == *"Locked memory: 32 KiB"*credits*no-refund*link-down* ]]
}

@test "info --json is one object" {
  run bash -c 'ulimit -l 32 && weir info --json'
  [ "${#lines[@]}" -eq 1 ]
  [[ $output == '{'*'"locked_memory_bytes":32768'*'"faults":['*'}' ]]
}

@test "the settings page is current" {
  weir info --settings-page | diff - "$WEIRTEST_SOURCE/docs/settings.md"
}

@test "the page is not JSON" {
  run weir info --json --settings-page
  [ "$status" -eq 2 ]
}
