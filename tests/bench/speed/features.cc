#include "absl/strings/str_format.h"
#include "tests/bench/speed/builds.h"
#include "tests/bench/speed/sections.h"

namespace banditd::bench {
namespace {

void MeasureSubsets(const std::string& policy) {
  Builds builds;
  const auto small = builds.Train("small", 10, policy);
  const auto large = builds.Train("large", 1000, policy);
  for (const int eligible : {5, 50, 500}) {
    const int arms = eligible == 5 ? 10 : 1000;
    for (const bool bids : {false, true}) {
      builds.Compare(absl::StrFormat("%s, %d eligible of %d%s", policy, eligible, arms,
                                     bids ? ", with bids" : ""),
                     [&](ServerUnderTest& server) {
                       return server.FreshBatches(arms == 10 ? small : large,
                                                  SomeArms(eligible, arms, bids));
                     });
    }
  }
}

// 20 arms, with `count` features that are numbers, or else have five categories each.
void MeasureContexts(int count, bool are_numbers) {
  std::vector<std::string> names;
  std::string features;
  for (int i = 0; i < count; ++i) {
    absl::StrAppendFormat(&features, "{name: %s, %s}, ",
                          names.emplace_back(absl::StrFormat("f%d", i)),
                          are_numbers ? "max: 1" : "categories: [a, b, c, d, e]");
  }
  const auto vary = [&](v1::ChooseArmRequest& request, Random& random) {
    for (const std::string& name : names) {
      google::protobuf::Value& value = (*request.mutable_context())[name];
      are_numbers ? value.set_number_value(Uniform(random))
                  : value.set_string_value(std::string(1, "abcde"[UniformIndex(random, 5)]));
    }
  };
  Builds builds;
  const auto plain = builds.Train("e", 20, "thompson", "features: [" + features + "]");
  builds.Compare(absl::StrFormat("thompson, 20 arms, %d %s", count,
                                 are_numbers ? "numbers" : "features of 5 categories"),
                 [&](ServerUnderTest& server) { return server.FreshBatches(plain, vary); });
}

}  // namespace

void Targeting() {
  Heading("Decisions in batches of 256, each with its own eligible arms and bids");
  MeasureSubsets("thompson");
  MeasureSubsets("epsilon=0.1");
}

void Contexts() {
  Heading("Decisions in batches of 256, each with its own context");
  MeasureContexts(2, /*are_numbers=*/false);
  MeasureContexts(6, /*are_numbers=*/false);
  MeasureContexts(29, /*are_numbers=*/true);
}

}  // namespace banditd::bench
