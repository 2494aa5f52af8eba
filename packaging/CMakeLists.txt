# What an installation holds beside the programs, and the two packages that are made of it.
# Every file finds the others from its own place, so the whole can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/weir TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
        USE_SOURCE_PERMISSIONS)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME weir)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT weir NAMESPACE weir:: FILE weirConfig.cmake DESTINATION ${cmake_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weirConfigVersion.cmake DESTINATION ${cmake_folder})

function(weir_install_pkg_config name description)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(weir.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
weir_install_pkg_config(weir "${PROJECT_DESCRIPTION}")
weir_install_pkg_config(weir-launch "Weir with its simulator, and weir_launch() to start the ranks")

add_custom_target(product)
add_dependencies(product weir libweir libweir-launch)

if(CMAKE_CROSSCOMPILING)
  message(STATUS "There will be no man pages, since making them runs the command")
else()
  set(pages ${CMAKE_CURRENT_BINARY_DIR}/man1)
  add_custom_command(
    OUTPUT ${pages}/weir.1
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages $<TARGET_FILE:weir> ${pages}
    DEPENDS weir man-pages man-page.awk
    VERBATIM)
  add_custom_target(man-pages ALL DEPENDS ${pages}/weir.1)
  add_dependencies(product man-pages)
  install(DIRECTORY ${pages} TYPE MAN)
endif()

include(packages.cmake)
