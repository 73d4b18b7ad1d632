#include "client/files/retraction_list.h"

#include <sstream>

#include "absl/strings/str_cat.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

absl::StatusOr<std::string> Read(const std::string& text) {
  std::istringstream input(text);
  std::string rows;
  absl::Status status = ReadRetractionList(input, [&](const ListedRetraction& row) {
    absl::StrAppend(&rows, row.decision_id, "/", row.metric, "/", row.event_id, " ");
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return rows;
}

TEST(RetractionList, IsReadHoweverItWasSaved) {
  for (const char* text : {"a\nb", "\uFEFFa\r\n\r\n b \r\n", "\"a\",\rb,\r", "decision_id\na\nb\n",
                           "Invalid clicks\nIP;Decision ID\n1;a\n2;b\n"})
    EXPECT_EQ(Must(Read(text)), "a// b// ") << text;
  EXPECT_EQ(Must(Read("event_id,metric,decision_id\n7,sale,a\n,,b")), "a/sale/7 b// ");
  EXPECT_EQ(Must(Read("")), "");
}

TEST(RetractionList, RefusesWhatIsAmbiguous) {
  EXPECT_THAT(Read("a\nb,sale\n"), IsInvalid("line 2: has several cells"));
  EXPECT_THAT(Read("decision_id,Order ID\na,7\n"), IsInvalid("name this column event_id"));
  EXPECT_THAT(Read("decision_id,decision_id\na,b\n"), IsInvalid("two columns"));
  EXPECT_THAT(Read(std::string("a\0b\0", 4)), IsInvalid("UTF-8"));
}

}  // namespace
}  // namespace banditd
