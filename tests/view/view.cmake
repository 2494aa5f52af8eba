add_executable(odd-names view/odd_names.c)
target_include_directories(odd-names PRIVATE ${PROJECT_SOURCE_DIR}/include)
