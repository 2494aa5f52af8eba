file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_library(weir-sim STATIC ${sources} ../src/base/status.c)
target_include_directories(weir-sim PUBLIC .)
target_link_libraries(weir-sim PUBLIC weir-core PkgConfig::GLIB m)
