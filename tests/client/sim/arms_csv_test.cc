#include "client/sim/arms_csv.h"

#include "client/sim/labelled_rows.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

std::vector<std::pair<std::string, double>> RatesIn(const std::string& text) {
  std::vector<std::pair<std::string, double>> rates;
  const ArmSet arms = Must(ParseArmsCsv(text)).at(0);
  for (const auto& arm : arms) rates.emplace_back(arm.name(), arm.ctr());
  return rates;
}

std::string AsUtf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST(ArmsCsv, ReportsOfEveryShapeGiveTheSameRates) {
  const auto check = [](const std::string& text) {
    EXPECT_THAT(RatesIn(text), ElementsAre(Pair("A, B", 40.5 / 2050), Pair("C", 1200.5 / 70100)))
        << text;
  };
  check("arm,impressions,clicks\n\"A, B\",2050,40\nC,70100,1200\n");
  check(
      "\xEF\xBB\xBFMay\r\n\r\nClicks;Arm; Impressions ;\r\n;;\r\n"
      "40;A, B;2.050;\r\n1.200;C;70.100");
  check("arm\timpressions\tclicks\rA, B\t2050.0\t40\rC\t70 100\t1200\rGrand total\t9\t1");
  check(
      AsUtf16("Ads\r\nStatus\tAd name\tClicks\tImpr.\r\nOn\tA, B\t40\t2,050\r\nOff\tD\t0\t0\r\n"
              "On\tC\t1,200\t70,100\r\nTotal: Ads\t --\t1,240\t72,150\r\n"));
  check(
      "Day,Ad name,Impressions,Link clicks\n1,,72150,1240\n"
      "1,\"A, B\",2050,40\n1,D,0,\n1,C,70100,1200");
  check(
      "Dimension.CREATIVE_NAME|Column.AD_SERVER_IMPRESSIONS|Column.AD_SERVER_CLICKS\n"
      "A, B|2050|40\nC|70100|1200");
  EXPECT_EQ(RatesIn("test_id,arm,impressions,clicks\n1,A,9,1\n2,A,9,1\n1,B,9,1").size(), 2U);
  EXPECT_EQ(RatesIn("arm,impressions,clicks\nA,100,2\nTotal Gym,100,2\nC,200,4").size(), 3U);
}

TEST(ArmsCsv, AThinRowGetsARateNearTheOthers) {
  const auto rates = RatesIn("arm,impressions,clicks\nA,9000,90\nB,9000,180\nC,3,0\nD,2,1");
  for (const int thin : {2, 3}) {
    EXPECT_GT(rates[thin].second, rates[0].second);
    EXPECT_LT(rates[thin].second, rates[1].second);
  }
}

TEST(ArmsCsv, WhatIsAmbiguousIsRefused) {
  EXPECT_THAT(ParseArmsCsv("arm;impressions;clicks\nA;12.000;4"), IsInvalid("line 2: impressions"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks\nA,12,000,4"), IsInvalid("more cells"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks\nA,9,4\n,8,4"), IsInvalid("line 3: has no arm"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks\nA,91,4\nB,80,3\nGesamt,171,7"),
              IsInvalid("has the totals"));
  EXPECT_THAT(ParseArmsCsv("arm;impressions;clicks;bid\nA;9;1;0,4\nB;9;1;1.250"),
              IsInvalid("line 3: bid"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks,bid,Bid\nA,9,1,1,2"), IsInvalid("two columns"));
  EXPECT_THAT(ParseArmsCsv("name,views\nA,9"), IsInvalid("no header"));
}

TEST(LabelledRows, CommasPartCellsOnlyWhereNothingElseDoes) {
  for (const char* text :
       {"1.5,0.25,a", "1.5, 0.25, a", "1,5\t0,25\ta", "1,5 0,25 a", "1,5;0,25;a"})
    EXPECT_THAT(Must(ParseLabelledRows(text)).at(0).numbers, ElementsAre(1.5, 0.25)) << text;
  EXPECT_THAT(ParseLabelledRows("1,250\ta"), IsInvalid("thousands or decimals"));
}

}  // namespace
}  // namespace banditd
