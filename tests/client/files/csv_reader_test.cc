#include "client/files/csv_reader.h"

#include <rapidcheck.h>

#include <sstream>

#include "client/files/csv_writer.h"
#include "client/files/scalars.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(CsvReader, ReadsBackWhateverTheWriterQuoted) {
  const auto awkward =
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a,;\"\t\n ")));
  EXPECT_TRUE(rc::check([&] {
    const std::vector cells{*awkward + "x" + *awkward, "\"" + *awkward + "\"", std::string(),
                            "," + *awkward + ","};
    std::stringstream text;
    text << "a,b,c,d\n";
    CsvWriter writer(text);
    for (const std::string& cell : cells) writer.Add(cell);
    writer.EndRow();

    CsvReader reader(text);
    Must(reader.FindHeader({"a", "d"}));
    RC_ASSERT(Must(reader.Next()));
    for (size_t i = 0; i < cells.size(); ++i)
      RC_ASSERT(std::string(UnescapeFormula(reader.Text(i))) == cells[i]);
    RC_ASSERT(!Must(reader.Next()));
  }));
}

absl::StatusOr<std::vector<std::string>> SecondCells(const std::string& rows) {
  std::istringstream text("a,b\n" + rows);
  CsvReader reader(text);
  Must(reader.FindHeader({"a", "b"}));
  std::vector<std::string> cells;
  absl::StatusOr<bool> more;
  while ((more = reader.Next()).value_or(false)) cells.emplace_back(reader.Cell(1));
  if (!more.ok()) return more.status();
  return cells;
}

TEST(CsvReader, AQuoteIsSpecialOnlyAtTheStartOfACell) {
  EXPECT_THAT(Must(SecondCells("1,27\" screen\n2,x\n3,32\"\n4, \"y,z\" \n")),
              testing::ElementsAre("27\" screen", "x", "32\"", "y,z"));
  EXPECT_THAT(SecondCells("1,\"tv\n2,x\n3,\"radio\n"), IsInvalid("line 2: has a quote"));
  EXPECT_THAT(SecondCells("1,x\n2,\"tv\n"), IsInvalid("line 3: has a quote"));
}

TEST(CellNumbers, AreReadAsSpreadsheetsShowThem) {
  for (const char* text : {"1250.5", "1,250.50", "1.250,5", "1 250,50 €", "$1'250.5", "1250,5"})
    EXPECT_EQ(Must(ParseCellNumber(text, false)), 1250.5) << text;
  EXPECT_EQ(Must(ParseCellNumber("0,125", false)), 0.125);
  EXPECT_EQ(Must(ParseCellNumber("1,250", true)), 1.25);
  EXPECT_EQ(Must(ParseCellNumber("1,250,000", false)), 1'250'000);
  for (const char* text : {"1,250", "1,2,3", "1.2.3", "$", "3 4"})
    EXPECT_FALSE(ParseCellNumber(text, false).ok()) << text;
}

}  // namespace
}  // namespace banditd
