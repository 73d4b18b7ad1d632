#pragma once

#include <string>

#include "google/protobuf/message.h"

namespace banditd {

// Proto3 JSON and a line end, with fields that hold their defaults too.
std::string ToJson(const google::protobuf::Message& message, bool indent);

}  // namespace banditd
