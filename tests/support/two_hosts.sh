#!/bin/bash
# two_hosts.sh MPIRUN-ARGUMENT...: runs mpirun with one rank on each of two pretend hosts.
#
# A host is a network namespace and a host name. A veth pair joins them, and nothing joins them to
# the real network. The second host's monotonic clock is a second ahead. The namespaces have no
# names and need no root; they go when this script ends, as does every process in them.
#
# The veth's counters are left in veth.json. MPIRUN may hold words to run in place of "mpirun", and
# SLOTS a number of ranks for each host.
set -eu
PATH=$PATH:/usr/sbin:/sbin
self=$(realpath "$0")
near=10.0.0.1 far=10.0.0.2

# be_host NAME INTERFACE ADDRESS
be_host() {
    hostname "$1"
    ip link set lo up
    ip address add "$3/24" dev "$2"
    ip link set "$2" up
}

on_far_host() {
    nsenter --target "$FAR_HOST" --net --uts "$@"
}

case $1 in
--be-host)
    be_host "${@:2}"
    ;;
--as-ssh) # mpirun gives a host and the words of a shell command.
    unset "${!OMPI_MCA_@}" # ssh would not pass these on.
    on_far_host unshare --time --monotonic 1 --fork sh -c "${*:3}"
    ;;
--inside)
    exec 4< <(unshare --net --uts sh -c 'echo $$; exec sleep infinity')
    read -r FAR_HOST <&4
    export FAR_HOST
    ip link add name near0 type veth peer name far0 netns "$FAR_HOST"
    be_host near near0 $near
    on_far_host "$self" --be-host far far0 $far
    until ip link show near0 | grep -q "state UP" &&
        on_far_host ip link show far0 | grep -q "state UP"; do
        sleep 0.05
    done
    # mpirun splits this path at spaces, which the checkout's may have.
    ln -sf "$self" as-ssh
    status=0
    read -r -a mpirun <<<"${MPIRUN:-mpirun}"
    slots=${SLOTS:-1}
    TMPDIR=$PWD "${mpirun[@]}" --allow-run-as-root --host "$near:$slots,$far:$slots" \
        -n $((2 * slots)) --bind-to none --mca plm_rsh_agent "$PWD/as-ssh --as-ssh" "${@:2}" || status=$?
    ip -json -statistics link show near0 >veth.json
    exit $status
    ;;
*)
    exec timeout --signal KILL 120 unshare --map-root-user --net --uts --pid --mount-proc \
        --kill-child "$self" --inside "$@"
    ;;
esac
