# Plain verbs programs, built as a stranger's would be.
foreach(program acts replicate)
  add_executable(exec-${program} exec/${program}.c exec/plain.c)
  set_target_properties(exec-${program} PROPERTIES OUTPUT_NAME ${program}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/exec)
  target_link_libraries(exec-${program} PRIVATE PkgConfig::VERBS)
  weir_build_for_strangers(exec-${program})
endforeach()
