# Each fuzz_NAME.c is a test, which also tries the inputs in found/ that once broke it. In the build
# that ci/fuzz makes, it is a libFuzzer program too.
add_library(weir-fuzz-support STATIC fuzz/files.c fuzz/peers.c)
target_link_libraries(weir-fuzz-support PUBLIC weir-test-support)

function(weir_add_fuzzer name mutants)
  add_executable(test-fuzz-${name} fuzz/fuzz_${name}.c fuzz/seeded.c)
  target_link_libraries(test-fuzz-${name} PRIVATE weir-fuzz-support)
  set_target_properties(test-fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                     ${CMAKE_CURRENT_BINARY_DIR})
  file(GLOB found CONFIGURE_DEPENDS fuzz/found/${name}-*)
  weir_add_test(fuzz/${name} $<TARGET_FILE:test-fuzz-${name}> ${mutants} ${found})
  if(WEIR_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzz-${name} fuzz/fuzz_${name}.c fuzz/guided.c)
    target_link_libraries(fuzz-${name} PRIVATE weir-fuzz-support)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

weir_add_fuzzer(scenario 10000)
weir_add_fuzzer(trace 300)
weir_add_fuzzer(wire 300)
weir_add_fuzzer(oob 300)
