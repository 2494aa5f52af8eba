# Configuring against an Open MPI that the component does not fit.
load ../support/launch

# configure_with HEADER-TEXT CMAKE-OPTION...: an Open MPI 5 whose btl.h, if any, has this text.
configure_with() {
    mkdir -p fake/include/openmpi/opal/mca/btl
    [ -z "$1" ] || echo "$1" >fake/include/openmpi/opal/mca/btl/btl.h
    printf '%s\n' "includedir=$PWD/fake/include" "Name: Open MPI" "Description: MPI" \
        "Version: 5.0.7" "Cflags: -I\${includedir}" >fake/ompi-c.pc
    PKG_CONFIG_PATH=$PWD/fake cmake -S "$WEIRTEST_SOURCE" -B build -G Ninja -DWEIR_TESTS=OFF \
        "${@:2}" 2>&1 | tr -s ' \n' ' '
    return "${PIPESTATUS[0]}"
}

@test "another BTL interface leaves the component out, and is an error if that was asked for" {
    newer='    OPAL_MCA_BASE_VERSION_2_1_0("btl", 3, 3, 0)'
    reason="Open MPI 5.0.7 has BTL interface 3.3.0, and Weir needs 3.1.0"
    run -0 configure_with "$newer"
    says "The Open MPI component is not built: $reason"
    run -1 grep -q mca_btl_weir build/build.ninja
    grep -q "WEIR_OMPI_TROUBLE=.*$reason" build/build.ninja

    run -1 configure_with "$newer" -DWEIR_OMPI=ON
    says "$reason"

    rm fake/include/openmpi/opal/mca/btl/btl.h
    run -1 configure_with "" -DWEIR_OMPI=ON
    says "without its internal headers"
}
