#include "server/base/proto_time.h"

#include "google/protobuf/util/time_util.h"

namespace banditd {

using google::protobuf::util::TimeUtil;

Millis ToMillis(const google::protobuf::Duration& duration) {
  return TimeUtil::DurationToMilliseconds(duration);
}

Millis ToMillis(const google::protobuf::Timestamp& time) {
  return TimeUtil::TimestampToMilliseconds(time);
}

google::protobuf::Timestamp ToTimestamp(Millis time) {
  return TimeUtil::MillisecondsToTimestamp(time);
}

}  // namespace banditd
