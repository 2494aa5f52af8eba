# Reads what the installed libibverbs exports, so that the stand-in has the same symbols in the same
# version nodes, the private ones of this release of rdma-core included. Writes a version script,
# and a list of stubs for absent.c.
function(weir_copy_exports library header script stubs)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${CMAKE_READELF} --wide --dyn-syms ${library}
                  OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library} ${header})
  file(READ ${header} declarations)
  # Some architectures add a column in brackets, which a CMake list cannot hold.
  string(REGEX REPLACE "\\[[^\n]*\\]" "" table "${table}")
  set(row "([0-9]+) (FUNC|OBJECT) +[A-Z]+ +DEFAULT +[0-9]+ ([A-Za-z0-9_]+)(@@?)(IBVERBS_[A-Z0-9_.]+)")
  string(REGEX MATCHALL "${row}" rows "${table}")
  if(NOT rows MATCHES "ibv_open_device@@")
    message(FATAL_ERROR "${CMAKE_READELF} shows no ibv_open_device in ${library}")
  endif()

  set(old 0)
  foreach(symbol IN LISTS rows)
    string(REGEX MATCH "${row}" _ "${symbol}")
    set(bytes ${CMAKE_MATCH_1})
    set(type ${CMAKE_MATCH_2})
    set(name ${CMAKE_MATCH_3})
    set(binding ${CMAKE_MATCH_4})
    set(node ${CMAKE_MATCH_5})
    list(APPEND nodes ${node})

    set(give give_code)
    if(name MATCHES "register_driver|verbs_log")
      set(give give_nothing)
    elseif(name MATCHES "^ibv_.*_fd$" AND NOT name MATCHES "^ibv_cmd_")
      set(give give_no_descriptor)
    elseif(declarations MATCHES "\\*[ \t\n]*${name}\\(" OR name MATCHES "alloc_context$|^verbs_open_device$")
      set(give give_null)
    endif()

    if(binding STREQUAL "@")
      math(EXPR old "${old} + 1")
      string(APPEND lines "OLD_STUB(${old}, ${name}, \"${node}\", ${give})\n")
    else()
      string(APPEND names_${node} "    ${name};\n")
      if(type STREQUAL "OBJECT")
        string(APPEND lines "DATUM(${name}, ${bytes})\n")
      else()
        string(APPEND lines "STUB(${name}, ${give})\n")
      endif()
    endif()
  endforeach()

  list(REMOVE_DUPLICATES nodes)
  list(SORT nodes COMPARE NATURAL)
  foreach(node IN LISTS nodes)
    string(APPEND map "${node} {\n${names_${node}}};\n")
  endforeach()
  # Our other preloads may call these. Weir's public API stays hidden, or it would displace a
  # program's own libweir. What no node names has no version, and can stand for the C library's.
  string(APPEND map "WEIR_PRIVATE {\n"
                    "  global: weir_annotate_*; weir_node_*; weir_port_*; weir_watch_*;\n"
                    "  local: weir_*; old_*;\n};\n")
  file(CONFIGURE OUTPUT ${script} CONTENT "${map}" @ONLY)
  file(CONFIGURE OUTPUT ${stubs} CONTENT "${lines}" @ONLY)
endfunction()
