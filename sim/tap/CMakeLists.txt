include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_add_preload(weir-tap tap weir-tap SOURCES ${sources})
target_link_options(weir-tap PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tap.map
                    LINKER:--undefined=weir_annotate_v1)
set_property(TARGET weir-tap APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/tap.map)
# Its dlopen() must end in a jump; see the file.
set_source_files_properties(open.c PROPERTIES COMPILE_OPTIONS
  "-O2;-foptimize-sibling-calls;-fno-sanitize=all;$<$<BOOL:${WEIR_COVERAGE}>:-fprofile-exclude-files=.*>")

# The door has no code. All that matters is the order of its two dependencies.
file(CONFIGURE OUTPUT door.c CONTENT "typedef int nothing;\n")
weir_add_preload(weir-tap-door tap weir-tap-door SOURCES ${CMAKE_CURRENT_BINARY_DIR}/door.c)
target_link_libraries(weir-tap-door PRIVATE -Wl,--no-as-needed weir-tap PkgConfig::VERBS)
set_target_properties(weir-tap-door PROPERTIES SKIP_BUILD_RPATH ON)
