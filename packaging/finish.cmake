# CPack runs this between installing into a folder of its own and packing that folder.
set(root ${CPACK_TEMPORARY_DIRECTORY})
if(CPACK_GENERATOR STREQUAL DEB)
  # Without these, CPack would go on to make a package that depends on nothing.
  find_program(shlibdeps dpkg-shlibdeps REQUIRED)
  find_program(file file REQUIRED)
  file(GLOB pages ${root}/usr/share/man/man1/*.1)
  if(pages)
    execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(COPY_FILE ${root}/usr/share/doc/weir/LICENSE ${root}/usr/share/doc/weir/copyright)
else()
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/bundle ${root} COMMAND_ERROR_IS_FATAL ANY)
endif()
