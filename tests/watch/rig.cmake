# The watch is built into these tests, so that it runs under whatever sanitizers they do.
file(GLOB watch CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sim/watch/*.c)
add_library(weir-watch-rig OBJECT ${watch} ${CMAKE_CURRENT_LIST_DIR}/rig.c)
target_include_directories(weir-watch-rig PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weir-watch-rig PUBLIC weir-tools ${CMAKE_DL_LIBS})
foreach(name calls pairing annotate)
  target_link_libraries(test-watch-${name} PRIVATE weir-watch-rig)
endforeach()
# <weir/annotate.h> looks its entry point up by name.
set_target_properties(test-watch-annotate PROPERTIES ENABLE_EXPORTS ON)
