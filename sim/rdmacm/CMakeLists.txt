include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)

find_file(WEIR_RDMACM_HEADER rdma/rdma_cma.h HINTS ${VERBS_INCLUDE_DIRS})
if(NOT WEIR_RDMACM_HEADER)
  message(STATUS "librdmacm's headers are missing, so `weir exec` will have no connection manager")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_add_preload(weir-rdmacm exec rdmacm SOVERSION 1 SOURCES ${sources} ../ibverbs/explain.c)
# In place of the archive: a process must have one node and one watch, those in libibverbs.
set_target_properties(weir-rdmacm PROPERTIES LINK_LIBRARIES "weir-ibverbs;Threads::Threads"
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/rdmacm.map)
target_include_directories(weir-rdmacm PRIVATE
                           $<TARGET_PROPERTY:weir-preload-parts,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(weir-rdmacm PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/rdmacm.map
                    LINKER:-Bsymbolic-functions)
