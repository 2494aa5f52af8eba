# An ordinary MPI program, built as a user's would be.
if(TARGET mca_btl_weir)
  file(GLOB mpi_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/programs/*.c)
  add_executable(mpi-suite ${mpi_sources})
  target_include_directories(mpi-suite SYSTEM PRIVATE ${OMPI_INCLUDE_DIRS})
  target_link_libraries(mpi-suite PRIVATE ${OMPI_LDFLAGS} Threads::Threads)
  weir_build_for_strangers(mpi-suite)
endif()
