# A file is a test: AREA/test_*.c is a GLib test program, and AREA/*.bats drives the weir command.
# Tests under softroce/ need a Soft-RoCE device, and run under `weir softroce`.
set(test_environment
    "PATH=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:$ENV{PATH}" "WEIRTEST_SOURCE=${PROJECT_SOURCE_DIR}")

# Tests that ASan would spoil, or that mostly run other people's programs, are labelled `optimised`.
# ibverbs/device.bats runs the verbs back end's conformance suite under ASan, without emulation.
set(optimised_tests "^(scale|differential|stock|course|manual)/|^mpi/programs|/softroce\\.bats$")
string(APPEND optimised_tests "|^softroce/(conformance|.*\\.bats)$")

function(weir_add_test name)
  if(name MATCHES "^softroce/")
    add_test(NAME ${name} COMMAND weir softroce --timeout 600s --mount ${PROJECT_BINARY_DIR} --
                                  ${ARGN})
  else()
    add_test(NAME ${name} COMMAND ${ARGN})
  endif()
  string(REGEX REPLACE "/.*" "" labels ${name})
  if(name MATCHES "${optimised_tests}")
    list(APPEND labels optimised)
  endif()
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 660
                                          ENVIRONMENT "${test_environment}")
endfunction()

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT (WEIR_OFI AND OFI_FOUND))
  list(FILTER programs EXCLUDE REGEX "^(conformance|threads)/test_ofi")
endif()
file(GLOB helpers CONFIGURE_DEPENDS support/*.c)
if(helpers)
  add_library(weir-test-support STATIC ${helpers})
  target_include_directories(weir-test-support PUBLIC .)
  target_link_libraries(weir-test-support PUBLIC weir-tools)
endif()

foreach(program IN LISTS programs)
  string(REGEX REPLACE "test_(.*)\\.c$" "\\1" name ${program})
  string(REPLACE "/" "-" target test-${name})
  add_executable(${target} ${program})
  target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:weir-test-support> weir-tools)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  weir_add_test(${name} $<TARGET_FILE:${target}>)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.bats)
foreach(script IN LISTS scripts)
  weir_add_test(${script} bats --print-output-on-failure ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()

file(GLOB traces CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/traces/*.wtz)
foreach(trace IN LISTS traces)
  get_filename_component(name ${trace} NAME_WE)
  weir_add_test(traces/${name} ${CMAKE_CURRENT_SOURCE_DIR}/support/check-trace ${trace})
endforeach()

# The command with one credit rule changed, to show that those tests can fail.
set(rules ${PROJECT_SOURCE_DIR}/src/transport/credit.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rules})
file(READ ${rules} text)
string(REPLACE "credits >= weir_credit_window(channel)" "credits > weir_credit_window(channel)" text
               "${text}")
file(GENERATE OUTPUT mutant_credit.c CONTENT "${text}")
add_executable(weir-mutant ${PROJECT_SOURCE_DIR}/tools/cli/main.c
                           ${CMAKE_CURRENT_BINARY_DIR}/mutant_credit.c)
target_link_libraries(weir-mutant PRIVATE weir-tools)

# An area whose tests run programs of their own builds them in AREA/*.cmake.
file(GLOB parts CONFIGURE_DEPENDS */*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
