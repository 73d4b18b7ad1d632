#include "server/engine/query_builder.h"

#include <algorithm>
#include <cmath>

#include "server/engine/status_macros.h"
#include "server/engine/text.h"
#include "server/engine/validation.h"

namespace banditd {

absl::Status QueryBuilder::Encode(const Snapshot& snapshot, const v1::ChooseArmRequest& request,
                                  ContextSums& sums) {
  const FeatureSpace& space = snapshot.features();
  // Each feature has a slot, so the dimensions come out in order. The first slot is the intercept.
  context_.assign(space.blocks().size() + 1, 0);
  for (const auto& [name, value] : request.context()) {
    const std::optional<int> feature = space.Find(name);
    if (!feature) return Invalid("context", Quote(name), " is not a feature of the experiment");
    if (value.has_null_value()) continue;
    std::optional<uint16_t> dimension;
    if (!space.blocks()[*feature].is_number) {
      if (!value.has_string_value())
        return Invalid("context", Quote(name), " is a category, so it takes a string");
      dimension = space.Dimension(*feature, value.string_value());
    } else if (value.has_number_value() && std::isfinite(value.number_value())) {
      dimension = space.Dimension(*feature, value.number_value());
      if (!dimension) sums.samples[*feature].Add(value.number_value());
    } else {
      return Invalid("context", Quote(name), " takes a finite number");
    }
    context_[*feature + 1] = dimension.value_or(0);
  }
  context_.erase(std::remove(context_.begin() + 1, context_.end(), 0), context_.end());
  return absl::OkStatus();
}

absl::StatusOr<Query> QueryBuilder::Build(const Snapshot& snapshot,
                                          const v1::ChooseArmRequest& request, Statistics& notes) {
  const Definition& definition = snapshot.definition();
  int64_t& skipped = notes.skipped_names;
  Query query{.arms = definition.active()};
  if (definition.contextual() || !request.context().empty()) {
    RETURN_IF_ERROR(Encode(snapshot, request, notes.context));
    query.context = context_;
  }
  if (request.has_eligible()) {
    arms_.clear();
    for (const std::string& name : request.eligible().arms()) {
      arms_.push_back(definition.FindActive(name));
    }
    skipped += static_cast<int64_t>(std::erase(arms_, kNoArm));
    if (!std::ranges::is_sorted(arms_)) std::ranges::sort(arms_);
    arms_.erase(std::unique(arms_.begin(), arms_.end()), arms_.end());
    query.arms = arms_;
  }
  if (!request.bids().empty()) {
    bids_.assign(query.arms.size(), 1);
    for (const auto& [name, bid] : request.bids()) {
      const int arm = definition.FindActive(name);
      if (arm == kNoArm) ++skipped;
      const auto place = std::ranges::lower_bound(query.arms, arm);
      if (place != query.arms.end() && *place == arm) bids_[place - query.arms.begin()] = bid;
    }
    query.bids = bids_;
  }
  query.plain = query.bids.empty() && query.arms.size() == definition.active().size();
  return query;
}

}  // namespace banditd
