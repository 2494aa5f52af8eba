include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)
include(exports.cmake)

find_file(WEIR_VERBS_HEADER infiniband/verbs.h HINTS ${VERBS_INCLUDE_DIRS} REQUIRED)
list(GET VERBS_LINK_LIBRARIES 0 real_library)
set(script ${CMAKE_CURRENT_BINARY_DIR}/libibverbs.map)
weir_copy_exports(${real_library} ${WEIR_VERBS_HEADER} ${script}
                  ${CMAKE_CURRENT_BINARY_DIR}/generated/ibverbs/exports.inc)

# The watch is linked whole, because programs look up its entry points while they run.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB watch CONFIGURE_DEPENDS ../watch/*.c)
weir_add_preload(weir-ibverbs exec ibverbs SOVERSION 1 SOURCES ${sources} ${watch})
target_include_directories(weir-ibverbs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_options(weir-ibverbs PRIVATE LINKER:--version-script=${script}
                    LINKER:-Bsymbolic-functions)
set_property(TARGET weir-ibverbs APPEND PROPERTY LINK_DEPENDS ${script})
