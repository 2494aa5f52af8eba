if(TARGET weir-rdmacm)
  add_executable(cm-handshakes rdmacm/handshakes.c rdmacm/stand_in.c rdmacm/talk.c)
  target_link_libraries(cm-handshakes PRIVATE PkgConfig::GLIB PkgConfig::VERBS rdmacm)
endif()
