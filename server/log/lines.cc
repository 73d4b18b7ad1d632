#include "server/log/lines.h"

#include <bit>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "server/base/json_writer.h"

namespace banditd {
namespace {

// Starts an object in this thread's buffer.
JsonWriter& Begin() {
  thread_local JsonWriter json;
  json.Clear();
  json.StartObject();
  return json;
}

JsonWriter& Begin(const char* type, Millis time) {
  return Begin().Field("type", type).Field("time", time);
}

// `prefix`, if given, is an unclosed object that the keys of `json` carry on.
absl::string_view End(JsonWriter& json, absl::string_view prefix = {}) {
  json.EndObject();
  thread_local std::string line;
  line.clear();
  absl::StrAppend(&line, prefix, prefix.empty() ? "{" : ",", json.text().substr(1), "\n");
  return line;
}

void WriteEligible(const Definition& definition, std::span<const int> arms, JsonWriter& json) {
  json.Key("eligible").StartArray();
  for (const int arm : arms) json.Value(definition.label(arm).name);
  json.EndArray();
}

void WriteRequest(const ChooseRequest& request, JsonWriter& json) {
  json.Key("context").StartObject();
  for (const auto& [name, kind, number, category] : request.context) {
    if (kind == google::protobuf::Value::kStringValue) json.Field(name, category);
    if (kind == google::protobuf::Value::kNumberValue) json.Field(name, number);
  }
  json.EndObject();
  if (!request.baseline.empty()) json.Field("baseline", request.baseline);
  if (request.bids.empty()) return;
  json.Key("bids").StartObject();
  for (const auto& [arm, bid] : request.bids) json.Field(arm, bid);
  json.EndObject();
}

// The start of a decision's line, which is most of it, and is the same for the rest of its batch.
absl::string_view LinePrefix(const Definition& definition, Millis time, bool all_eligible) {
  const v1::Experiment& experiment = definition.experiment();
  thread_local std::tuple<uint64_t, std::string, Millis, bool> last;
  thread_local std::string text;
  const uint64_t uid = definition.uid();
  const auto wanted = std::tie(uid, experiment.etag(), time, all_eligible);
  if (last == wanted) return text;
  last = wanted;
  JsonWriter& json = Begin("decision", time);
  json.Field("experiment", experiment.name())
      .Field("created", ToMillis(experiment.create_time()))
      .Field("kind", v1::Reward::Kind_Name(experiment.reward().kind()))
      .Field("closes", time + definition.window());
  json.Key("awaits_impression").Bool(definition.confirms_impressions());
  if (all_eligible) WriteEligible(definition, definition.active(), json);
  return text.assign(json.text().data(), json.text().size());
}

}  // namespace

absl::string_view DecisionLine(const Definition& definition, const Placement& placement,
                               const ChooseRequest& request, const v1::ChooseArmResponse& response,
                               int slot) {
  const v1::ChooseArmResponse& own = response.slots().empty() ? response : response.slots(slot);
  const bool all_eligible = placement.eligible.has_all_active();
  const absl::string_view prefix = LinePrefix(definition, placement.decision.time, all_eligible);
  JsonWriter& json = Begin();
  if (!all_eligible) WriteEligible(definition, placement.eligible.arms(), json);
  json.Field("decision_id", own.decision_id())
      .Field("arm", own.arm())
      .Field("probability", placement.probability)
      .Field("reason", v1::ChooseArmResponse::Reason_Name(placement.reason));
  if (const double share = placement.decision.holdout_share(); share > 0)
    json.Field("holdout_share", share);
  if (!response.slots().empty()) {
    json.Field("slot", int64_t{slot} + 1)
        .Field("slots", int64_t{response.slots_size()})
        .Field("slate", response.slots(0).decision_id());
  }
  if (const auto& billing = placement.decision.sections.billing; !billing.empty())
    json.Field("bid", std::bit_cast<double>(uint64_t{billing.front().bid}));
  WriteRequest(request, json);
  return End(json, prefix);
}

absl::string_view FeedbackLine(const FeedbackEvent& event, absl::string_view decision_id) {
  using enum FeedbackEvent::Kind;
  const char* type = event.kind == kReward       ? "reward"
                     : event.kind == kImpression ? "impression"
                                                 : "retraction";
  JsonWriter& json = Begin(type, event.received);
  json.Field("decision_id", decision_id).Field("outcome", v1::Outcome_Name(*event.result));
  if (event.kind == kReward) json.Field("reward", event.reward.value_or(1));
  if (!event.metric.empty()) json.Field("metric", event.metric);
  if (!event.event_id.empty()) json.Field("event_id", event.event_id);
  if (const ClickSource* source = event.source) {
    json.Field("address", source->address).Field("user_agent", source->user_agent);
    if (!source->forwarded_for.empty()) json.Field("forwarded_for", source->forwarded_for);
  }
  return End(json);
}

absl::string_view DroppedLine(Millis time, int64_t decisions, int64_t feedback) {
  return End(Begin("dropped", time).Field("decisions", decisions).Field("feedback", feedback));
}

}  // namespace banditd
