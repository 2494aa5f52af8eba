# These are built as anyone's programs are: against the real libibverbs, and without Weir.
file(GLOB stories CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_stories.c)
add_executable(ibverbs-stories ${CMAKE_CURRENT_LIST_DIR}/bench.c ${stories})
target_link_libraries(ibverbs-stories PRIVATE PkgConfig::VERBS PkgConfig::GLIB Threads::Threads
                                              ${CMAKE_DL_LIBS})
# With ASan in every build, since a user's program may have it when Weir does not.
if(NOT WEIR_SANITIZE)
  target_compile_options(ibverbs-stories PRIVATE -fsanitize=address)
  target_link_options(ibverbs-stories PRIVATE -fsanitize=address)
endif()

add_executable(ibverbs-stranger ${CMAKE_CURRENT_LIST_DIR}/stranger.c)
target_include_directories(ibverbs-stranger PRIVATE ${VERBS_INCLUDE_DIRS})
target_link_libraries(ibverbs-stranger PRIVATE ${CMAKE_DL_LIBS})

set_target_properties(ibverbs-stories ibverbs-stranger PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
