#pragma once

#include <google/protobuf/message.h>

#include "server/base/invalid.h"

namespace banditd {

// Reads protobuf's binary format.
inline absl::Status ParseRequest(absl::string_view bytes, google::protobuf::Message& request) {
  if (request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return Invalid("the request", "is not a valid ", request.GetDescriptor()->full_name(),
                 " with its text in UTF-8");
}

}  // namespace banditd
