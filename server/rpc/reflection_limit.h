#pragma once

namespace banditd {

// Each reflection stream holds a thread for as long as it is open, and needs no token. After this
// call, opening one too many cancels the oldest, on every server that is built later.
inline constexpr int kMaxReflectionStreams = 32;
void LimitReflectionStreams();

}  // namespace banditd
