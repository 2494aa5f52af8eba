add_executable(verbs-sequences differential/sequences.c differential/mistakes.c differential/queues.c
                               differential/bench.c differential/log.c)
target_link_libraries(verbs-sequences PRIVATE PkgConfig::VERBS)
