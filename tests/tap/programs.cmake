include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)
set(source ${CMAKE_CURRENT_LIST_DIR}/plugin_host.c)
add_library(tap-plugin MODULE ${source})
target_compile_definitions(tap-plugin PRIVATE PLUGIN)
target_link_libraries(tap-plugin PRIVATE mlx5)
add_executable(tap-plugin-host ${source})
target_link_libraries(tap-plugin-host PRIVATE ${CMAKE_DL_LIBS})
target_link_options(tap-plugin-host PRIVATE LINKER:--enable-new-dtags)
set_target_properties(tap-plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set_target_properties(tap-plugin-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR}/plugins)
# ASan's own dlopen() would lose the RUNPATH, whatever the tap did.
weir_build_for_strangers(tap-plugin)
weir_build_for_strangers(tap-plugin-host)
