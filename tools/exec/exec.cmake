# The command shares the fabric's hall with the libraries that it preloads.
target_sources(weir-tools PRIVATE ${PROJECT_SOURCE_DIR}/sim/wire/hall.c
                                  ${PROJECT_SOURCE_DIR}/sim/wire/choice.c)
