#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "absl/status/statusor.h"

namespace banditd {

// The one document of some YAML or JSON text, as people save it. An error names the line.
absl::StatusOr<YAML::Node> LoadDocument(const std::string& given);

}  // namespace banditd
