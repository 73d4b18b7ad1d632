#pragma once

#include <span>
#include <string_view>

namespace banditd {

// A file that the build has put into the program, with embed_files() in server/embed.cmake.
struct Asset {
  const char* name;
  std::string_view bytes;
};

}  // namespace banditd
