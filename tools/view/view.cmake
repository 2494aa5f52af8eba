# The viewer's page is compiled in. Its tables are deflated, because every browser can inflate.
find_package(ZLIB REQUIRED)
target_link_libraries(weir-tools PRIVATE ZLIB::ZLIB)

file(GLOB page_parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/generated/view/page.inc)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_LIST_DIR}/page/embed.cmake
  DEPENDS ${page_parts}
  VERBATIM)
target_sources(weir-tools PRIVATE ${page})
