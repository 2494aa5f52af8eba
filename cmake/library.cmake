# weir_add_library(NAME) builds and installs libNAME.so: the objects of weir-core, with only the
# public API visible. The target is libNAME, and weir::NAME to a project that finds the package.
function(weir_add_library name)
  set(target lib${name})
  set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
  add_library(${target} SHARED $<TARGET_OBJECTS:weir-core>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name}
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                        LINKER_LANGUAGE C LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE -Wl,--version-script=${exports} LINKER:--as-needed)
  install(TARGETS ${target} EXPORT weir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()
