#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Turns the request's features into dimensions, for the query and for the decision id. A number
// whose ranges are not fixed yet counts as missing, and goes into the sample that will fix them.
inline Flow ReadFeatures(Draft& draft) {
  const FeatureSpace& space = draft.batch.snapshot.features();
  const auto refuse = [&](absl::string_view name, const char* fault) {
    return Refuse(draft, Invalid("context", Quote(name), fault));
  };

  // The intercept comes first, and then an entry for each feature, so the dimensions are ascending.
  std::vector<uint16_t>& context = draft.answer.decision.sections.context;
  // There is room for the one that CompleteQuery() may add, so that the query's view stays good.
  context.reserve(space.blocks().size() + 2);
  context.assign(space.blocks().size() + 1, 0);
  for (const auto& [name, kind, number, category] : draft.request.context) {
    using google::protobuf::Value;
    const std::optional<int> feature = space.Find(name);
    if (!feature) return refuse(name, " is not a feature of the experiment");
    std::optional<uint16_t> dimension;
    if (kind == Value::kNullValue) {
      // It counts as missing.
    } else if (!space.blocks()[*feature].is_number) {
      if (kind != Value::kStringValue) return refuse(name, " is a category, so it takes a string");
      dimension = space.Dimension(*feature, category);
    } else if (kind == Value::kNumberValue && std::isfinite(number)) {
      dimension = space.Dimension(*feature, number, [&counter = draft.batch.counter]() -> auto& {
        return counter.sums().context;
      });
    } else {
      return refuse(name, " takes a finite number");
    }
    context[*feature + 1] = dimension.value_or(0);
  }
  context.erase(std::remove(context.begin() + 1, context.end(), 0), context.end());
  draft.query.context = context;
  return Flow::kContinue;
}

// A context that is sent to an experiment without features is read too, so that it is refused.
inline Flow ReadContext(Draft& draft) {
  const bool has_features = draft.batch.definition.contextual() || !draft.request.context.empty();
  return has_features ? ReadFeatures(draft) : Flow::kContinue;
}

}  // namespace banditd
