#include "absl/strings/str_format.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

constexpr int kCampaignArms = 1000;
constexpr int kEligible = 50;
constexpr int kGroups = 200;

// Each group has an EVEN budget, of selections or of spend, and every fifth arm an ASAP one too.
void AddCampaign(v1::Experiment& experiment) {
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
}

void MeasureSlates(const std::string& policy) {
  ServerUnderTest subject;
  v1::ChooseArmRequest request = subject.Train("e", kCampaignArms, policy);
  subject.Edit("e", AddCampaign);
  request.set_slots(3);
  for (const bool with_bids : {false, true}) {
    const auto send = [&] {
      return subject.FreshBatches(request, SomeArms(kEligible, kCampaignArms, with_bids));
    };
    Print(policy + (with_bids ? ", bids in each request" : ", stored bids"),
          Alternate(3, {send})[0]);
  }
}

// Returns the strings of many visitors who have each seen some ads.
std::vector<std::string> Visitors(const ServerUnderTest& subject,
                                  const v1::ChooseArmRequest& request) {
  v1::BatchChooseArmRequest batch = BatchOf(request);
  std::vector<std::string> visitors(kBatch);
  for (int visit = 0; visit < 10; ++visit) {
    const auto answers = Must(subject.client().Call(&v1::Allocator::Stub::BatchChooseArm, batch));
    for (int i = 0; i < kBatch; ++i)
      batch.mutable_requests(i)->set_visitor(visitors[i] = answers.responses(i).visitor());
  }
  return visitors;
}

void MeasureRules(int arms) {
  ServerUnderTest subject;
  const auto plain = subject.Train("plain", arms, "thompson");
  const auto measure = [&](const std::string& name,
                           const std::function<void(v1::Experiment&)>& change) {
    const auto request = subject.Train(name, arms, "thompson");
    subject.Edit(name, change);
    const std::vector<std::string> visitors = Visitors(subject, request);
    const auto send = [&](const v1::ChooseArmRequest& to) {
      return subject.FreshBatches(to, [&](v1::ChooseArmRequest& item, Random& random) {
        if (&to == &request) item.set_visitor(visitors[UniformIndex(random, kBatch)]);
      });
    };
    const auto speeds = Alternate(3, {[&] { return send(plain); }, [&] { return send(request); }});
    Print(absl::StrFormat("%d arms, %s", arms, name), speeds[1], "none", speeds[0]);
  };
  const auto adding = [](const std::string& yaml) {
    return [yaml](v1::Experiment& experiment) { experiment.MergeFrom(Yaml<v1::Experiment>(yaml)); };
  };
  measure("holdout", adding("holdout: {share: 0.1}"));
  measure("metrics", adding("metrics: [{name: sale, kind: REVENUE}, {name: complaint}]"));
  measure("budget", adding("budgets: [{arm: arm-1, spend: 1e9}]"));
  measure("frequency-caps", [](v1::Experiment& experiment) {
    for (v1::Arm& arm : *experiment.mutable_arms())
      arm.MergeFrom(Yaml<v1::Arm>("frequency_cap: {limit: 3, period: 24h}"));
  });
}

}  // namespace

void Campaigns() {
  Heading("Requests for three slots, from 50 eligible arms of 1,000, with groups and 400 budgets");
  MeasureSlates("thompson");
  MeasureSlates("epsilon=0.1");
  Heading("Thompson sampling in batches of 256, with one of a campaign's rules");
  MeasureRules(10);
  MeasureRules(1000);
}

}  // namespace banditd::bench
