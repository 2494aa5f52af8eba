file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")

add_library(weir-tools STATIC ${sources})
target_include_directories(weir-tools PUBLIC .)
target_link_libraries(weir-tools PUBLIC weir-sim PkgConfig::JSON PkgConfig::ZSTD)

add_executable(weir cli/main.c)
target_link_libraries(weir PRIVATE weir-tools)
install(TARGETS weir)
