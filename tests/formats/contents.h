#pragma once

#include "tests/formats/fixture.pb.h"
#include "tests/support/test_engine.h"

namespace banditd {

inline fixture::Contents ReadContents(TestEngine& engine) {
  fixture::Contents contents;
  const v1::ListExperimentsResponse list = Must(engine.operations.List({}));
  for (const v1::Experiment& definition : list.experiments()) {
    fixture::Contents::Experiment& entry = *contents.add_experiments();
    *entry.mutable_definition() = definition;
    *entry.mutable_report() = engine.Report(definition.name());
    *entry.mutable_totals() = Must(engine.operations.ListTotals(
                                       TestEngine::Named<v1::ListTotalsRequest>(definition.name())))
                                  .totals();
  }
  *contents.mutable_changes() = Must(engine.operations.ListChanges({})).changes();
  return contents;
}

inline absl::StatusOr<v1::Outcome> Send(TestEngine& engine, const fixture::Feedback& feedback) {
  if (feedback.is_impression()) return engine.Impression(feedback.decision_id());
  const auto record = [&](auto request) {
    request.set_decision_id(feedback.decision_id());
    request.set_metric(feedback.metric());
    request.set_event_id(feedback.event_id());
    return engine.Record(request);
  };
  if (feedback.is_retraction()) return record(v1::RetractRewardRequest());
  v1::RecordRewardRequest reward;
  reward.set_reward(feedback.reward());
  return record(reward);
}

}  // namespace banditd
