# What src/ompi found out about Open MPI.
get_property(components GLOBAL PROPERTY WEIR_OMPI_COMPONENTS)
get_property(trouble GLOBAL PROPERTY WEIR_OMPI_TROUBLE)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/flags.c PROPERTIES COMPILE_DEFINITIONS
                            "WEIR_OMPI_COMPONENTS=\"${components}\";WEIR_OMPI_TROUBLE=\"${trouble}\"")
