#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace banditd {

// Returns a hash that is the same in every process and release, so that it can be stored. It is
// SipHash with a key of zeros.
uint64_t StableHash(absl::string_view text);

}  // namespace banditd
