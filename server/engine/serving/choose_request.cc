#include "server/engine/serving/choose_request.h"

#include <string>

namespace banditd {

template <typename Item, typename Source, typename Convert>
std::span<const Item> ChooseRequests::KeepConverted(const Source& source, Convert convert) {
  const std::span<Item> items = Allocate<Item>(source.size());
  Item* next = items.data();
  for (const auto& entry : source) std::construct_at(next++, convert(entry));
  return items;
}

void ChooseRequests::Add(const v1::ChooseArmRequest& message, size_t copies) {
  using Bid = ChooseRequest::Bid;
  using Feature = ChooseRequest::Feature;
  const auto name = [](const std::string& arm) { return absl::string_view(arm); };
  const auto bid = [](const auto& entry) { return Bid{entry.first, entry.second}; };
  const auto feature = [](const auto& entry) {
    const google::protobuf::Value& value = entry.second;
    return Feature{entry.first, value.kind_case(), value.number_value(), value.string_value()};
  };
  requests_.insert(requests_.end(), copies,
                   {.experiment = message.experiment(),
                    .slots = message.slots(),
                    .has_eligible = message.has_eligible(),
                    .eligible = KeepConverted<absl::string_view>(message.eligible().arms(), name),
                    .bids = KeepConverted<Bid>(message.bids(), bid),
                    .context = KeepConverted<Feature>(message.context(), feature),
                    .baseline = message.baseline(),
                    .preview = message.preview(),
                    .visitor = message.visitor()});
}

void ChooseRequests::Clear() {
  requests_ = std::vector<ChooseRequest>();
  lists_.release();
  list_bytes_ = 0;
}

}  // namespace banditd
