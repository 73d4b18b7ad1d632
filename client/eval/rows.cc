#include "client/eval/rows.h"

#include "server/engine/definition/limits.h"

namespace banditd {

absl::Status RowSchema::Add(const Row& row) {
  has_slots |= row.slot > 0;
  // These limits are judgements. They bound memory when a column of ids is mistaken for the arm or
  // for a feature.
  constexpr size_t kMaxArms = 100'000;
  constexpr size_t kMaxCategories = 100;
  arms.try_emplace(row.arm, arms.size());
  for (const absl::string_view arm : row.eligible) arms.try_emplace(arm, arms.size());
  for (const auto& [name, value] : row.context) {
    auto& categories = features[name];
    const auto* category = std::get_if<absl::string_view>(&value);
    if (category != nullptr && categories.size() < kMaxCategories &&
        !categories.contains(*category))
      categories.emplace(*category);
  }
  if (arms.size() <= kMaxArms && features.size() <= kMaxFeatures) return absl::OkStatus();
  return absl::InvalidArgumentError("there are over 100,000 arms or 256 features, the limits");
}

}  // namespace banditd
