file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")

add_library(weir-tools STATIC ${sources})
target_include_directories(weir-tools PUBLIC .)
target_link_libraries(weir-tools PUBLIC weir-sim PkgConfig::JSON PkgConfig::ZSTD m)

# The guest's init script is compiled in as bytes, so that the installed command can be moved.
file(READ softroce/init.sh init_script HEX)
string(REGEX REPLACE "(..)" "0x\\1," init_script "${init_script}")
file(CONFIGURE OUTPUT generated/softroce/init.sh.inc CONTENT "${init_script}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS softroce/init.sh)
target_include_directories(weir-tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# So are the bundled scenarios, as rows of {name, text}.
file(GLOB scenarios CONFIGURE_DEPENDS scenario/bundled/*.weir)
set(rows "")
foreach(scenario IN LISTS scenarios)
  get_filename_component(name ${scenario} NAME_WE)
  file(READ ${scenario} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND rows "{\"${name}\", \"${text}\"},\n")
endforeach()
file(GENERATE OUTPUT generated/scenario/bundled.inc CONTENT "${rows}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenarios})

add_executable(weir cli/main.c)
target_link_libraries(weir PRIVATE weir-tools)
install(TARGETS weir EXPORT weir)
set_target_properties(weir PROPERTIES EXPORT_NAME command)

# weir_launch() needs the simulator and the doctor, which an application should not have to carry.
# They use the library's internals, so this holds the library too, and is linked in its place.
weir_add_library(weir-launch)
target_link_libraries(libweir-launch PRIVATE weir-tools)
target_link_options(libweir-launch PRIVATE LINKER:--undefined=weir_launch)

# A folder with more to build or embed says so in a file of its own.
file(GLOB parts CONFIGURE_DEPENDS */*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
