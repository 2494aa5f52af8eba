# The programs that bench/run measures. They need the peers' headers, so they are built on request.
pkg_check_modules(LTTNG REQUIRED IMPORTED_TARGET lttng-ust)
pkg_check_modules(BENCH_MPI REQUIRED IMPORTED_TARGET ompi-c)

foreach(name IN ITEMS fork messages mpi records)
  add_executable(bench-${name} programs/${name}.c)
endforeach()
add_custom_target(bench DEPENDS weir bench-fork bench-messages bench-mpi bench-records)
target_link_libraries(bench-messages PRIVATE weir-tools)
target_link_libraries(bench-mpi PRIVATE PkgConfig::BENCH_MPI)
target_link_libraries(bench-records PRIVATE weir-tools PkgConfig::LTTNG)
target_include_directories(bench-records PRIVATE .)
