#pragma once

#include <iostream>
#include <string>

#include "absl/strings/str_format.h"

namespace banditd {

// Draws a progress bar over the terminal's current line.
inline void ShowProgress(double share) {
  constexpr int kWidth = 40;
  const auto filled = static_cast<size_t>(share * kWidth);
  std::cerr << absl::StrFormat("\r[%-*s] %3.0f%%", kWidth, std::string(filled, '#'), 100 * share);
}

inline void EraseProgress() { std::cerr << "\r\x1b[K"; }

}  // namespace banditd
