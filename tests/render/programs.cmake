add_executable(odd_names render/odd_names.c)
target_include_directories(odd_names PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(odd_names PRIVATE PkgConfig::VERBS)
set_target_properties(odd_names PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
