# Students build lab 4 with mpicc. This only tells clang-tidy where its headers are.
if(TARGET mca_btl_weir)
  set(lab ${PROJECT_SOURCE_DIR}/labs/4-rendezvous)
  file(GLOB halo_sources ${lab}/starter/*.c ${lab}/answers/model/*.c)
  add_library(lab-halo OBJECT EXCLUDE_FROM_ALL ${halo_sources})
  target_include_directories(lab-halo SYSTEM PRIVATE ${OMPI_INCLUDE_DIRS} ${lab}/starter)
endif()
