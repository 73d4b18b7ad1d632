#include "server/engine/ids/visitor.h"

#include <utility>

#include "absl/strings/escaping.h"

namespace banditd {

Visitor Visitor::Open(const Keyring& keyring, const Definition& definition,
                      absl::string_view text) {
  if (text.empty() || text.size() > kMaxVisitorBytes) return {};
  const std::optional<std::string> bytes = keyring.OpenBytes(text);
  stored::Visitor stored;
  if (!bytes || !stored.ParseFromString(*bytes) || stored.uid() != definition.uid() ||
      stored.arms_size() != stored.time_steps_size())
    return {};
  Visitor visitor;
  Millis time = 0;
  for (int i = 0; i < stored.arms_size(); ++i) {
    time += stored.time_steps(i);
    // This replica may not have the newest arms yet. Their views are passed on all the same.
    visitor.views.push_back({stored.arms(i), time});
  }
  if (stored.has_sticky_arm()) {
    visitor.sticky = {stored.sticky_arm(), stored.same_id_until(), stored.probability(),
                      absl::WebSafeBase64Escape(stored.decision_id())};
  }
  return visitor;
}

std::string Visitor::Seal(const Keyring& keyring, const Definition& definition, Millis now) const {
  stored::Visitor stored;
  stored.set_uid(definition.uid());
  if (sticky.arm != kNoArm) stored.set_sticky_arm(sticky.arm);
  if (now < sticky.same_id_until) {
    stored.set_same_id_until(sticky.same_id_until);
    stored.set_probability(sticky.probability);
    absl::WebSafeBase64Unescape(sticky.decision_id, stored.mutable_decision_id());
  }
  for (std::span<const View> kept = views;; kept = kept.subspan(1)) {
    stored.clear_arms();
    stored.clear_time_steps();
    for (Millis last = 0; const View& view : kept) {
      stored.add_arms(view.arm);
      stored.add_time_steps(view.time - std::exchange(last, view.time));
    }
    if (kept.empty() || Keyring::SealedSize(stored.ByteSizeLong()) <= kMaxVisitorBytes)
      return keyring.SealBytes(stored.SerializeAsString(), now);
  }
}

}  // namespace banditd
