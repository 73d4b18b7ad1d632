# embed_files(<target> <function> <file>...)
#
# Puts the files into the target, and defines `std::span<const Asset> banditd::<function>()`.
function(embed_files target function)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(file IN LISTS ARGN)
    if(NOT EXISTS ${file})
      message(FATAL_ERROR "${file} is missing: run `npm ci --omit=dev` in ${PROJECT_SOURCE_DIR}")
    endif()
    cmake_path(GET file FILENAME name)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    string(APPEND entries "{\"${name}\", \"${escaped}\"sv},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "server/base/asset.h"
using namespace std::string_view_literals;
namespace banditd {
static constexpr Asset kAssets[] = {@entries@};
std::span<const Asset> @function@() { return kAssets; }
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# `make` installs these libraries with npm.
set(NPM ${PROJECT_SOURCE_DIR}/node_modules)
set(UPLOT_FILES ${NPM}/uplot/dist/uPlot.iife.min.js ${NPM}/uplot/dist/uPlot.min.css)
