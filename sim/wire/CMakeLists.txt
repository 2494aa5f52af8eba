# The node itself is part of weir-preload-parts. The library below finds it in the stand-in
# libibverbs, by a weak reference, which takes no second copy from the archive.
include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)
weir_add_preload(weir-sleep exec weir-sleep SOURCES sleep/sleep.c)
