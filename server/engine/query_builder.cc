#include "server/engine/query_builder.h"

#include <algorithm>

namespace banditd {

Query QueryBuilder::Build(const Definition& definition, const v1::ChooseArmRequest& request,
                          int64_t& skipped) {
  Query query{.arms = definition.active()};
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
