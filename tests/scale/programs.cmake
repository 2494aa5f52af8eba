add_executable(counted ${CMAKE_CURRENT_LIST_DIR}/counted.c)
target_link_libraries(counted PRIVATE weir-core PkgConfig::GLIB)
