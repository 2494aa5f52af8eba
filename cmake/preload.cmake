# Libraries that are loaded into other people's programs.
#
# They live in lib/weir/FOLDER beside the command's bin/, in the build tree and when installed. So
# an installation can be moved, and no program meets them unless `weir` puts them on its path.
include_guard(GLOBAL)

# ASan and TSan work only in a program that was linked with them, and a stock binary was not.
function(weir_build_for_strangers target)
  if(WEIR_SANITIZE)
    target_compile_options(${target} PRIVATE -fno-sanitize=address,thread)
    target_link_options(${target} PRIVATE -fno-sanitize=address,thread)
  endif()
endfunction()

set(folders src/base src/record src/seam sim/nic sim/watch sim/wire)
list(TRANSFORM folders REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.c")
file(GLOB preload_parts CONFIGURE_DEPENDS ${folders})
add_library(weir-preload-parts STATIC ${preload_parts})
target_include_directories(weir-preload-parts PUBLIC ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/sim ${VERBS_INCLUDE_DIRS})
target_link_libraries(weir-preload-parts PUBLIC PkgConfig::XXHASH Threads::Threads m ${CMAKE_DL_LIBS})
# A preloaded library's thread-local data can be reached without a call.
target_compile_options(weir-preload-parts PUBLIC -ftls-model=initial-exec)
weir_build_for_strangers(weir-preload-parts)

# weir_add_preload(TARGET FOLDER NAME [SOVERSION N] SOURCES FILE...) builds lib/weir/FOLDER/libNAME.so.
function(weir_add_preload target folder name)
  cmake_parse_arguments(PARSE_ARGV 3 given "" SOVERSION SOURCES)
  add_library(${target} SHARED ${given_SOURCES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir/${folder})
  if(given_SOVERSION)
    set_target_properties(${target} PROPERTIES SOVERSION ${given_SOVERSION})
  endif()
  target_link_libraries(${target} PRIVATE weir-preload-parts)
  # It may have a thread and handlers for fork and exit, so dlclose() must leave it in place.
  target_link_options(${target} PRIVATE LINKER:-z,defs LINKER:-z,nodelete LINKER:--as-needed)
  weir_build_for_strangers(${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/weir/${folder})
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]] CALL add_dependencies weir ${target})")
endfunction()
