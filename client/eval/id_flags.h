#pragma once

#include <optional>

#include "absl/strings/string_view.h"
#include "server/base/time.h"

namespace banditd {

// Returns whether the decision with this id awaited an impression, for logs and exports that do not
// say. It needs no key. It returns nothing unless `id` is an id of version 1 or 2 that was issued
// at `time`, since a log's ids may have been replaced before it was shared.
std::optional<bool> IdAwaitsImpression(absl::string_view id, Millis time);

}  // namespace banditd
