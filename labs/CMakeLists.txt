# The labs go to share/weir/labs beside the command's bin/: as links in the build tree, and as copies
# when installed. Each gets its handout from docs/course. Answers go to neither.
set(staged ${PROJECT_BINARY_DIR}/share/weir/labs)
file(REMOVE_RECURSE ${staged})

function(weir_add_lab_file source place)
  file(REAL_PATH ${source} source)
  cmake_path(GET place PARENT_PATH folder)
  cmake_path(GET place FILENAME name)
  file(MAKE_DIRECTORY ${staged}/${folder})
  file(CREATE_LINK ${source} ${staged}/${place} SYMBOLIC)
  install(FILES ${source} DESTINATION ${CMAKE_INSTALL_BINDIR}/../share/weir/labs/${folder}
          RENAME ${name})
endfunction()

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(FILTER files EXCLUDE REGEX "/answers/|__pycache__|^CMakeLists.txt$|~$|\\.swp$")
foreach(file IN LISTS files)
  weir_add_lab_file(${file} ${file})
endforeach()

file(GLOB handouts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/course/[0-9]*.md)
foreach(handout IN LISTS handouts)
  cmake_path(GET handout STEM lab)
  weir_add_lab_file(${handout} ${lab}/README.md)
  string(REGEX MATCH "^[0-9]+" number ${lab})
  file(GLOB pictures CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/course/pictures/${number}-*)
  foreach(picture IN LISTS pictures)
    cmake_path(GET picture FILENAME name)
    weir_add_lab_file(${picture} ${lab}/pictures/${name})
  endforeach()
endforeach()
