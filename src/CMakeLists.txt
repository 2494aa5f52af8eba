file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/ompi/[a-z_]*\\.c$")

# Only libfabric's headers are needed: the library itself is loaded on first use.
option(WEIR_OFI "Build the libfabric back end, if libfabric is installed" ON)
if(WEIR_OFI)
  pkg_check_modules(OFI libfabric>=1.17)
endif()
if(WEIR_OFI AND OFI_FOUND)
  list(FILTER sources EXCLUDE REGEX "/backends/ofi/absent\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/backends/ofi/[a-z_]*\\.c$")
  list(APPEND sources backends/ofi/absent.c)
endif()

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

if(WEIR_OFI AND OFI_FOUND)
  target_compile_definitions(weir-core PUBLIC WEIR_HAVE_OFI)
  target_include_directories(weir-core SYSTEM PUBLIC ${OFI_INCLUDE_DIRS})
  target_link_libraries(weir-core PRIVATE ${CMAKE_DL_LIBS})
endif()

# What an application links: the same objects, with only the public API visible.
weir_add_library(weir)
target_link_libraries(libweir PRIVATE $<TARGET_PROPERTY:weir-core,LINK_LIBRARIES>)

add_subdirectory(ompi)
