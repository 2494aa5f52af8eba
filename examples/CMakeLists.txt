file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(example IN LISTS examples)
  get_filename_component(name ${example} NAME_WE)
  add_executable(${name} ${example})
  target_link_libraries(${name} PRIVATE weir-tools)
endforeach()

# This one uses no part of Weir but a header.
add_executable(verbs_credits credits/protocol.c credits/link.c)
target_include_directories(verbs_credits PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(verbs_credits PRIVATE PkgConfig::VERBS)
