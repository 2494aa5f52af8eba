# Each lab is a test.
file(GLOB labs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/labs ${PROJECT_SOURCE_DIR}/labs/[0-9]*)
foreach(lab IN LISTS labs)
  weir_add_test(course/${lab} ${CMAKE_CURRENT_LIST_DIR}/lab ${lab})
endforeach()
weir_add_test(course/variants ${CMAKE_CURRENT_LIST_DIR}/variants.py)
weir_add_test(course/pages ${CMAKE_CURRENT_SOURCE_DIR}/support/console.py
              ${PROJECT_SOURCE_DIR}/docs/course/README.md ${PROJECT_SOURCE_DIR}/docs/course/instructors.md)

# Never built. It tells clang-tidy how the labs' C is compiled.
file(GLOB lab_sources ${PROJECT_SOURCE_DIR}/labs/*/*.c ${PROJECT_SOURCE_DIR}/labs/*/starter/*.c
     ${PROJECT_SOURCE_DIR}/labs/*/answers/model/*.c)
add_library(weir-lab-sources OBJECT EXCLUDE_FROM_ALL ${lab_sources})
target_include_directories(weir-lab-sources PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/labs/7-credit-protocol/starter)
target_include_directories(weir-lab-sources PRIVATE ${PROJECT_SOURCE_DIR}/labs/4-rendezvous/starter)
target_include_directories(weir-lab-sources SYSTEM PRIVATE ${OMPI_INCLUDE_DIRS})
