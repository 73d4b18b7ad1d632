#pragma once

#include "server/engine/definition/definition.h"

namespace banditd {

// Parses a serialized stored::Definition. Returns DATA_LOSS unless a server could have written it.
absl::StatusOr<DefinitionPtr> DecodeDefinition(absl::string_view bytes);

}  // namespace banditd
