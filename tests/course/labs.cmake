# Each lab is a test.
file(GLOB labs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/labs ${PROJECT_SOURCE_DIR}/labs/[0-9]*)
foreach(lab IN LISTS labs)
  weir_add_test(course/${lab} ${CMAKE_CURRENT_LIST_DIR}/lab ${lab})
endforeach()
