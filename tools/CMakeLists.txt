file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")

add_library(weir-tools STATIC ${sources})
target_include_directories(weir-tools PUBLIC .)
target_link_libraries(weir-tools PUBLIC weir-sim PkgConfig::JSON PkgConfig::ZSTD)

# The guest's init script is compiled in as bytes, so that the installed command can be moved.
file(READ softroce/init.sh init_script HEX)
string(REGEX REPLACE "(..)" "0x\\1," init_script "${init_script}")
file(CONFIGURE OUTPUT generated/softroce/init.sh.inc CONTENT "${init_script}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS softroce/init.sh)
target_include_directories(weir-tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(weir cli/main.c)
target_link_libraries(weir PRIVATE weir-tools)
install(TARGETS weir)
