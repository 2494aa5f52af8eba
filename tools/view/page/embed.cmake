# Makes the page's template, as the bytes of a C array: cmake -DOUTPUT=FILE -P embed.cmake
# One file cannot hold several modules, so they are joined, less their imports and exports. That
# works because no two have a name in common, and only main.js runs anything as it loads.
cmake_minimum_required(VERSION 3.22)
set(here ${CMAKE_CURRENT_LIST_DIR})
file(GLOB modules ${here}/*.js)
list(REMOVE_ITEM modules ${here}/main.js)
set(SCRIPT "\n")
foreach(module IN LISTS modules ITEMS ${here}/main.js)
  file(READ ${module} text)
  string(APPEND SCRIPT "${text}\n")
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" SCRIPT "${SCRIPT}")
string(REPLACE "\nexport " "\n" SCRIPT "${SCRIPT}")

file(READ ${here}/page.css STYLE)
file(READ ${here}/page.html page)
string(REPLACE "@STYLE@" "\n${STYLE}" page "${page}")
string(REPLACE "@SCRIPT@" "${SCRIPT}" page "${page}")
string(HEX "${page}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}\n")
