#include "client/files/csv_reader.h"

#include <rapidcheck.h>

#include <sstream>

#include "client/files/csv_writer.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(CsvReader, ReadsBackWhateverTheWriterQuoted) {
  const auto awkward =
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a,;\"\t\n ")));
  EXPECT_TRUE(rc::check([&] {
    const std::vector cells{"x" + *awkward + "x", "\"" + *awkward + "\"", std::string(),
                            "," + *awkward + ","};
    std::stringstream text;
    text << "a,b,c,d\n";
    CsvWriter writer(text);
    for (const std::string& cell : cells) writer.Add(cell);
    writer.EndRow();

    CsvReader reader(text);
    Must(reader.FindHeader({"a", "d"}));
    RC_ASSERT(Must(reader.Next()));
    for (size_t i = 0; i < cells.size(); ++i) RC_ASSERT(std::string(reader.Cell(i)) == cells[i]);
    RC_ASSERT(!Must(reader.Next()));
  }));
}

}  // namespace
}  // namespace banditd
