// Reads the input as each kind of stored blob, and serves whatever is accepted.

#include <cmath>
#include <cstdlib>
#include <vector>

#include "server/engine/commit/dedup_cache.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/definition/edits.h"
#include "server/engine/report/report.h"
#include "server/engine/serving/decide.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// Experiments of three arms, which between them use every kind of sum.
std::vector<DefinitionPtr> MakeDefinitions() {
  std::vector<v1::Experiment> experiments(4);
  experiments[0].mutable_stopping()->mutable_evidence();
  experiments[1].mutable_policy()->mutable_epsilon_greedy()->mutable_constant();
  experiments[2].mutable_reward()->set_kind(v1::Reward::REVENUE);
  experiments[3].add_features()->set_name("x");
  experiments[2].add_metrics()->set_name("m");
  experiments[2].mutable_holdout()->set_share(0.5);
  for (const bool is_spend : {false, true}) {
    v1::Budget& budget = *experiments[1].add_budgets();
    budget.set_arm("A");
    is_spend ? budget.set_spend(100) : budget.set_selections(100);
    budget.set_period(v1::Budget::DAILY);
    budget.set_pacing(v1::Budget::EVEN);
  }
  std::vector<DefinitionPtr> definitions;
  for (v1::Experiment& experiment : experiments) {
    experiment.set_name("e");
    for (const char* arm : {"A", "B", "C"}) experiment.add_arms()->set_name(arm);
    definitions.push_back(Create(experiment, 1, 1).value());
  }
  return definitions;
}

void Serve(const DefinitionPtr& definition, const Statistics& statistics) {
  Experiment experiment(definition, statistics, 1);
  experiment.leases().Credit(experiment.RenewLeases(statistics.as_of));
  experiment.leases().MarkReady();
  const std::vector<ChooseRequest> requests(2);
  Random random(1);
  Decide(experiment, {requests, statistics.as_of, random},
         [](const Definition&, const Answer& answer) {
           if (answer.has_arm() && !(answer.probability > 0)) std::abort();
         });
  experiment.statistics().CommitInMemory(statistics);
  MakeReport(*definition, statistics, statistics.as_of);
}

}  // namespace
}  // namespace banditd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  static const auto definitions = banditd::MakeDefinitions();
  for (const banditd::DefinitionPtr& definition : definitions) {
    const auto bounds = banditd::StatisticsBounds::Of(*definition);
    if (const auto statistics = banditd::DecodeStatistics(bytes, bounds); statistics.ok())
      banditd::Serve(definition, *statistics);
  }
  if (const auto definition = banditd::DecodeDefinition(bytes); definition.ok())
    banditd::Serve(*definition, {});

  if (const auto ledger = banditd::Ledger::Decode(bytes);
      ledger && !std::isfinite(ledger->Sum().capped))
    std::abort();
  if (banditd::LedgerPage page; page.AddNewer(bytes) && !page.AddOlder(page.Encode())) std::abort();

  if (banditd::stored::Record record; record.ParseFromArray(data, static_cast<int>(size))) {
    banditd::DedupCache(size).Apply(record, 1, 0).IgnoreError();
    for (const auto& mutation : record.mutations()) {
      banditd::Statistics statistics;
      const std::vector counts(mutation.counts().begin(), mutation.counts().end());
      banditd::AddTraffic(counts, nullptr, statistics).IgnoreError();
    }
  }
  return 0;
}
