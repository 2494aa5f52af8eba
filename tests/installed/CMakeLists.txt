# Somebody else's project, which has only an installed Weir. ci/check-packages copies the examples
# beside this file.
cmake_minimum_required(VERSION 3.22)
project(customer LANGUAGES C)
find_package(weir 1.0 REQUIRED)
enable_testing()

add_executable(program program.c)
target_link_libraries(program PRIVATE weir::weir)

add_executable(ping_pong examples/ping_pong.c)
target_link_libraries(ping_pong PRIVATE weir::weir-launch)
add_test(NAME ping-pong COMMAND ping_pong --nic verbs)

add_executable(jobs examples/credits/protocol.c examples/credits/link.c)
target_include_directories(jobs PRIVATE $<TARGET_PROPERTY:weir::weir,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(jobs PRIVATE ibverbs)
add_test(NAME jobs COMMAND jobs)

add_test(NAME command COMMAND weir::command --version)
