#include "server/engine/definition/field_checks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {

absl::Status CheckPositive(absl::string_view field, double value) {
  if (value > 0 && value <= 1e15) return absl::OkStatus();
  return Invalid(field, "is ", value, "; give a number above 0 and at most 1e15");
}

absl::Status CheckDuration(absl::string_view field, const google::protobuf::Duration& duration,
                           Millis min, Millis max) {
  const double millis = static_cast<double>(duration.seconds()) * 1e3 + duration.nanos() / 1e6;
  if (duration.seconds() >= 0 && duration.nanos() >= 0 && duration.nanos() < 1'000'000'000 &&
      millis >= static_cast<double>(min) && millis <= static_cast<double>(max)) {
    return absl::OkStatus();
  }
  return Invalid(field, "is ", absl::FormatDuration(absl::Milliseconds(millis)), "; give from ",
                 FormatMillis(min), " to ", max / kDay, " days");
}

absl::Status CheckLabel(absl::string_view field, const std::string& name) {
  if (!name.empty() && name.size() <= kMaxNameBytes &&
      std::ranges::none_of(name, absl::ascii_iscntrl))
    return absl::OkStatus();
  return Invalid(field, Quote(name), " is not a name; use 1 to ", kMaxNameBytes,
                 " bytes with no control characters");
}

// A Timestamp ends with the year 9999.
bool IsTimestamp(const google::protobuf::Timestamp& time) {
  return time.seconds() >= 0 && time.seconds() < 253'402'300'800 && time.nanos() >= 0 &&
         time.nanos() < 1'000'000'000;
}

}  // namespace banditd
