#include <numeric>

#include "absl/strings/str_format.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

constexpr int kCampaignArms = 1000;
constexpr int kEligible = 50;
constexpr int kGroups = 200;

// Each group has an EVEN budget, of selections or of spend, and every fifth arm an ASAP one too.
v1::Experiment CampaignOver(v1::Experiment experiment) {
  Random random(1);
  for (int i = 0; i < kCampaignArms; ++i) {
    v1::Arm& arm = *experiment.mutable_arms(i);
    arm.set_group(absl::StrFormat("group-%d", i % kGroups));
    arm.set_bid(0.5 + Uniform(random));
    if (i % 5 == 0)
      *experiment.add_budgets() = Yaml<v1::Budget>("{arm: " + arm.name() + ", selections: 1e9}");
  }
  for (int i = 0; i < kGroups; ++i) {
    *experiment.add_budgets() =
        Yaml<v1::Budget>(absl::StrFormat("{group: group-%d, %s, period: DAILY, pacing: EVEN}", i,
                                         i % 10 == 0 ? "selections: 1e7" : "spend: 1e8"));
  }
  return experiment;
}

std::vector<v1::BatchChooseArmRequest> DrawBatches(const v1::ChooseArmRequest& plain,
                                                   bool with_bids) {
  Random random(2);
  std::vector<int> numbers(kCampaignArms);
  std::iota(numbers.begin(), numbers.end(), 1);
  std::vector<v1::BatchChooseArmRequest> batches(64, BatchOf(plain));
  for (v1::BatchChooseArmRequest& batch : batches) {
    for (v1::ChooseArmRequest& request : *batch.mutable_requests()) {
      request.set_slots(3);
      std::ranges::shuffle(numbers, random);
      for (const int number : std::span(numbers).first(kEligible)) {
        const std::string name = absl::StrFormat("arm-%d", number);
        request.mutable_eligible()->add_arms(name);
        if (with_bids) (*request.mutable_bids())[name] = 0.5 + Uniform(random);
      }
    }
  }
  return batches;
}

}  // namespace

void Campaigns() {
  Heading(
      "Requests for three slots, from 50 eligible arms of 1,000, with groups, bids and 400 "
      "budgets");
  for (const std::string policy : {"thompson", "epsilon=0.1"}) {
    ServerUnderTest subject;
    const v1::ChooseArmRequest plain = subject.Train("e", kCampaignArms, policy);
    v1::GetExperimentRequest get;
    get.set_name("e");
    v1::UpdateExperimentRequest update;
    *update.mutable_experiment() =
        CampaignOver(Must(subject.client().Call(&v1::Experiments::Stub::GetExperiment, get)));
    Must(subject.client().Call(&v1::Experiments::Stub::UpdateExperiment, update));
    for (const bool with_bids : {false, true}) {
      const auto batches = DrawBatches(plain, with_bids);
      const auto send = [&] {
        constexpr size_t kCalls = 400;
        InParallel(4, kCalls, [&](size_t i) {
          const auto answers = Must(subject.client().Call(&v1::Allocator::Stub::BatchChooseArm,
                                                          batches[i % batches.size()]));
          Require(answers.responses(0).slots_size() == 3, "each request fills its slots");
        });
        return static_cast<double>(kCalls * kBatch);
      };
      Print(policy + (with_bids ? ", bids in each request" : ", stored bids"),
            Alternate(3, {[&] { return Time(subject.pid(), send); }})[0]);
    }
  }
}

}  // namespace banditd::bench
