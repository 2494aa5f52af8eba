file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# The floors above use the library's internals, so they link this archive.
add_library(weir-core STATIC ${sources})
target_include_directories(weir-core PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(weir-core PUBLIC PkgConfig::VERBS PkgConfig::XXHASH Threads::Threads)

option(WEIR_PMIX "Join jobs that mpirun or srun starts, if PMIx is installed" ON)
if(WEIR_PMIX)
  pkg_check_modules(PMIX IMPORTED_TARGET pmix)
endif()
if(WEIR_PMIX AND PMIX_FOUND)
  target_compile_definitions(weir-core PUBLIC WEIR_HAVE_PMIX)
  target_link_libraries(weir-core PRIVATE PkgConfig::PMIX)
endif()
