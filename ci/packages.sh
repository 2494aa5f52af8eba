# shellcheck shell=bash
# The Debian and Ubuntu packages that Weir needs, and a function that installs the missing ones.

# shellcheck disable=SC2034 # The scripts that source this file use the lists.
build_packages=(gcc libc6-dev cmake make ninja-build pkg-config libibverbs-dev ibverbs-providers
    libglib2.0-dev libjson-c-dev libxxhash-dev libzstd-dev libfabric-dev libpmix-dev librdmacm-dev
    libopenmpi-dev zlib1g-dev)
draw_packages=(graphviz librsvg2-bin fonts-dejavu-core)
case $(uname -m) in
aarch64) guest_packages=(qemu-system-arm) ;;
*) guest_packages=(qemu-system-x86) ;;
esac
guest_packages+=(busybox-static iproute2 kmod xz-utils zstd)
test_packages=(git bats jq procps util-linux python3 lcov shellcheck clang-tidy ibverbs-utils
    rdmacm-utils openmpi-bin hostname time chromium tshark protobuf-compiler perftest ucx-utils
    valgrind python3-pyverbs netpipe-openmpi hpcc libxml2-utils mandoc gdb flake8 mypy liblttng-ust-dev
    clang g++ libfabric-bin)
packaging_packages=(dpkg-dev file patchelf python3)
package_test_packages=(ibverbs-utils openmpi-bin netpipe-openmpi man-db python3-yaml shellcheck)
case $(uname -m) in
aarch64) build_test_packages=(libc6-dev-amd64-cross) ;;
*) build_test_packages=(libc6-dev-arm64-cross) ;;
esac
build_test_packages+=(clang git jq)
fuzz_packages=(clang libclang-rt-dev llvm)
bench_packages=(python3 time util-linux valgrind liblttng-ust-dev lttng-tools libfabric-bin perftest
    ucx-utils openmpi-bin libsimgrid-dev)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

refresh_package_lists() {
    echo "Updating the package lists."
    as_root apt-get update -qq
}

# rdma-core ships its Python tests as documents, which small images leave out.
pyverbs_tests=/usr/share/doc/rdma-core/tests

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o "Dpkg::Options::=--path-include=${pyverbs_tests%/*}*" "$@" >/dev/null
}

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. Weir needs the likes of: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    refresh_package_lists
    echo "Installing: ${missing[*]}"
    apt_install "${missing[@]}"
}

install_test_tools() {
    install_missing "${test_packages[@]}"
    if command -v apt-get >/dev/null && [[ ! -e $pyverbs_tests/run_tests.py ]]; then
        apt_install --reinstall python3-pyverbs
    fi
    command -v npm >/dev/null || install_missing nodejs npm
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
}
