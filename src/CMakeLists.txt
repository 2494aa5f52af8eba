file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# The floors above use the library's internals, so they link this archive.
add_library(weir-core STATIC ${sources})
target_include_directories(weir-core PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(weir-core PUBLIC PkgConfig::VERBS PkgConfig::XXHASH Threads::Threads)
