include(${PROJECT_SOURCE_DIR}/cmake/preload.cmake)
