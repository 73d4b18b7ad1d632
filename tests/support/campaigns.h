#pragma once

#include <map>
#include <string>
#include <vector>

#include "google/protobuf/util/time_util.h"
#include "server/base/proto_time.h"
#include "tests/support/test_engine.h"

namespace banditd {

// `fields` is YAML for a request to the experiment "e".
inline v1::ChooseArmRequest Asking(const std::string& fields = "") {
  return Yaml<v1::ChooseArmRequest>("{experiment: e, " + fields + "}");
}

inline std::string Rfc3339(Millis time) {
  using google::protobuf::util::TimeUtil;
  return TimeUtil::ToString(ToTimestamp(time));
}

// A request that got no arm counts under "".
inline std::map<std::string, int> CountArms(const std::vector<v1::ChooseArmResponse>& responses) {
  std::map<std::string, int> counts;
  for (const v1::ChooseArmResponse& response : responses) ++counts[response.arm()];
  return counts;
}

}  // namespace banditd
