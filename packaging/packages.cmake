# `cpack -G DEB` and `cpack -G TGZ`, in the build folder.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Weir authors")
set(CPACK_PACKAGE_FILE_NAME weir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
# Nothing is stripped: `weir replay` can stop in a debugger, which needs the symbols.

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Weir records every state transition and credit change, so that a hang can be
explained, drawn and replayed. It also runs unmodified verbs programs on a
simulated NIC or on Soft-RoCE, on a machine that has no RDMA device.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What is loaded or run only on demand. The command names whichever is missing.
set(qemu qemu-system-x86)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(qemu qemu-system-arm)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ibverbs-providers, libfabric1, graphviz, librsvg2-bin, \
fonts-dejavu-core, ${qemu}, busybox-static, iproute2, kmod, xz-utils, zstd, python3 (>= 3.9)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "openmpi-bin, ibverbs-utils, gcc, make, libibverbs-dev, gdb, bash-completion")

# CPack's own list of libraries would offer the stand-ins as libibverbs and librdmacm.
set(soname_and_need "${PROJECT_VERSION_MAJOR} weir (>= ${PROJECT_VERSION})")
file(CONFIGURE OUTPUT shlibs CONTENT "libweir ${soname_and_need}\nlibweir-launch ${soname_and_need}\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
