add_executable(verbs-mistakes doctor/mistakes.c doctor/pair.c)
target_link_libraries(verbs-mistakes PRIVATE PkgConfig::VERBS)
