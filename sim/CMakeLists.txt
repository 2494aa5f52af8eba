file(GLOB sources CONFIGURE_DEPENDS nic/*.c audit/*.c fault/*.c fabric/*.c board/*.c)

add_library(weir-sim STATIC ${sources})
target_include_directories(weir-sim PUBLIC .)
target_link_libraries(weir-sim PUBLIC weir-core PkgConfig::GLIB m)

# What `weir exec` loads into other people's programs. None of it uses GLib.
add_subdirectory(watch)
add_subdirectory(wire)
add_subdirectory(ibverbs)
add_subdirectory(rdmacm)
add_subdirectory(tap)
