#!/usr/bin/env bats
# Where weir softroce gets its kernel. QEMU and apt are pretend ones.
# shellcheck disable=SC2016
bats_require_minimum_version 1.5.0
load ../support/softroce

setup() { pretend_machine; }

modules_given() { busybox cpio -t <given-initrd 2>/dev/null | grep '\.ko$' | xargs; }

ALL_MODULES='00-9pnet.ko 01-9pnet_virtio.ko 02-9p.ko 03-ib_core.ko 04-rdma_rxe.ko 05-rdma_ucm.ko'

debian() {
  fake_kernel linux-image-6.1 6.1
  fake_package linux-image-6.1
  fake apt-cache '[[ $2 != linux-image-a??64 ]] || echo "  Depends: linux-image-6.1"'
  fake apt-get 'cp "$HERE/$2.deb" .'
}

@test "the newest kernel in a folder is used, its modules unpacked and in order" {
  fake_kernel root 6.9
  fake_kernel root 6.12
  weir softroce --kernel root -- true
  [[ $(<given-kernel) == "image 6.12" && $(modules_given) == "$ALL_MODULES" ]]
  grep -q 'code of 9pnet' given-initrd
  grep -q 'code of ib-core' given-initrd
}

@test "an image finds its modules, also under usr" {
  fake_kernel root 6.12
  mkdir root/usr
  mv root/lib root/usr
  weir softroce --kernel root/boot/vmlinuz-6.12 -- true
  [[ $(modules_given) == "$ALL_MODULES" ]]
}

@test "an image with no modules is tried, and blamed if it fails" {
  echo image >bzImage
  fake_guest 'exit 1'
  run -3 weir softroce --kernel bzImage -- true
  [[ $output == *"did not boot (no modules were found"* ]]
}

@test "a kernel that will not do is explained" {
  run -2 weir softroce --kernel absent.deb -- true
  run -2 weir softroce --kernel bin -- true
  [[ $output == *"no boot/vmlinuz-VERSION in bin" ]]
  echo junk >junk.deb
  run -3 weir softroce --kernel junk.deb -- true
  [[ $output == *dpkg-deb* ]]
  fake_kernel root 6.8
  rm root/lib/modules/6.8/kernel/rdma_rxe.ko
  run -3 weir softroce --kernel root -- true
  [[ $output == *"no module rdma_rxe"*linux-modules-extra* ]]
}

@test "a .deb is unpacked again only when it changes" {
  debian
  weir softroce --kernel linux-image-6.1.deb -- true
  rm calls
  weir softroce --kernel linux-image-6.1.deb -- true
  run -1 grep ^modinfo calls
  [[ $(modules_given) == "$ALL_MODULES" ]]
  echo rebuilt >linux-image-6.1/boot/vmlinuz-6.1
  fake_package linux-image-6.1
  weir softroce --kernel linux-image-6.1.deb -- true
  [[ $(<given-kernel) == rebuilt ]]
}

@test "Debian's kernel is fetched once, and that is announced" {
  debian
  run -0 weir softroce -- true
  [[ $output == *"fetching linux-image-6.1 "* ]]
  fake apt-cache false
  run -0 weir softroce -- true
  [[ -z $output && $(<given-kernel) == "image 6.1" ]]
}

@test "Ubuntu's kernel is put together from three packages" {
  fake_kernel linux-modules-6.8 6.8
  mkdir -p linux-image-6.8 linux-modules-extra-6.8/lib/modules/6.8
  mv linux-modules-6.8/boot linux-image-6.8
  mv linux-modules-6.8/lib/modules/6.8/kernel/rdma_* linux-modules-extra-6.8/lib/modules/6.8
  for part in image modules modules-extra; do fake_package linux-$part-6.8; done
  fake apt-get 'cp "$HERE/$2.deb" .'
  fake apt-cache <<'END'
case $2 in
linux-image-generic) printf '  Depends: linux-%s\n' image-6.8 modules-extra-6.8 firmware ;;
linux-image-6.8) printf '  Depends: %s\n' kmod linux-modules-6.8 ;;
linux-modules-extra-6.8) echo '  Depends: linux-modules-6.8' ;;
linux-modules-6.8) ;;
*) exit 100 ;;
esac
END
  weir softroce -- true
  [[ $(modules_given) == "$ALL_MODULES" && $(grep -c '^apt-get download' calls) == 3 ]]
}

@test "a failed or killed fetch does not spoil the next" {
  debian
  fake apt-get 'echo "404 Not Found" >&2; exit 100'
  run -3 weir softroce -- true
  [[ $output == *"apt-get update"*"404 Not Found" ]]
  fake apt-get 'echo half >half.deb; kill -KILL $PPID'
  run -137 weir softroce -- true
  debian
  weir softroce -- true
  [[ -z $(find cache -name '*.partial') ]]
}

@test "two first runs share one fetch" {
  debian
  mkfifo go
  fake apt-get 'read -r <"$HERE/go"; cp "$HERE/$2.deb" .'
  weir softroce -- true 3>&- &
  first=$!
  eventually grep -qs ^apt-get calls
  weir softroce -- true 2>said 3>&- &
  eventually grep -qs 'waiting for another run' said
  echo >go
  wait $first
  wait $!
  [[ $(grep -c ^apt-get calls) == 1 ]]
}

@test "a cache that cannot be made is reported" {
  touch cache
  run -3 weir softroce -- true
  [[ $output == *XDG_CACHE_HOME* ]]
}

boot_image_holding() { # CONTENT, with backslash escapes
  printf '%b' "$1" | xz >payload
  {
    head -c $((0x202)) /dev/zero
    printf HdrS
    head -c $((0x248 - 0x206)) /dev/zero
    # The payload is at 0x250, counted from the end of the first sector.
    printf '%b' '\x50\0\0\0' "\\x$(printf %02x $(($(wc -c <payload) + 4)))" '\0\0\0'
    cat payload
    printf size
  } >linux-image-6.1/boot/vmlinuz-6.1
  fake_package linux-image-6.1
  weir softroce --kernel linux-image-6.1.deb -- true
}

@test "an image is kept decompressed only if QEMU can boot it so" {
  debian
  boot_image_holding 'entry \x12\0\0\0Xen\0'
  xz -dc payload | cmp - given-kernel
  boot_image_holding 'no entry'
  cmp linux-image-6.1/boot/vmlinuz-6.1 given-kernel
}
