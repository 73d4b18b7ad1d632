#pragma once

#include "google/protobuf/util/json_util.h"
#include "tests/support/server.h"

namespace banditd {

using ::testing::AllOf;

inline std::string Example(const std::string& name) { return EXAMPLES "/" + name; }

class Banditctl : public testing::Test {
 protected:
  std::string Ok(const Words& arguments) {
    const Finished finished = server.Ctl(arguments);
    EXPECT_EQ(finished.code, 0) << finished.err;
    return finished.out;
  }

  // Standard output has to be that message and nothing else.
  template <typename Message>
  Message Json(const Words& arguments) {
    Message message;
    const std::string out = Ok(arguments + Words{"--json"});
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(out, &message).ok()) << out;
    return message;
  }

  void ExpectFailure(const Words& arguments, int code, const std::string& words) {
    const Finished finished = server.Ctl(arguments + Words{"--json"});
    EXPECT_EQ(finished.code, code) << finished.err;
    EXPECT_EQ(finished.out, "");
    EXPECT_THAT(finished.err, HasSubstr(words));
  }

  TempDir folder;
  Server server{{"--data", folder / "data", "--decision-log", folder / "log"}};
};

}  // namespace banditd
