#pragma once

#include "google/protobuf/duration.pb.h"
#include "google/protobuf/timestamp.pb.h"
#include "server/base/time.h"

namespace banditd {

Millis ToMillis(const google::protobuf::Duration& duration);
Millis ToMillis(const google::protobuf::Timestamp& time);
google::protobuf::Timestamp ToTimestamp(Millis time);

}  // namespace banditd
