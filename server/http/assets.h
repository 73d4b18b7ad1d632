#pragma once

#include <span>
#include <string_view>

namespace banditd {

struct Asset {
  const char* name;
  std::string_view bytes;
};

// The dashboard's files, which the build puts into the program.
std::span<const Asset> Assets();

}  // namespace banditd
