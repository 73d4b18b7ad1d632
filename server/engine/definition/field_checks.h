#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/duration.pb.h"
#include "google/protobuf/timestamp.pb.h"
#include "server/base/time.h"

// Checks of single values, whose errors name `field`.
namespace banditd {

absl::Status CheckPositive(absl::string_view field, double value);

absl::Status CheckDuration(absl::string_view field, const google::protobuf::Duration& duration,
                           Millis min, Millis max);

// Checks the name of an arm or a group, which may be any short text.
absl::Status CheckLabel(absl::string_view field, const std::string& name);

bool IsTimestamp(const google::protobuf::Timestamp& time);

}  // namespace banditd
