#include "server/engine/api/hour_reader.h"

#include <utility>

namespace banditd {

absl::StatusOr<HourlySums> HourReader::Next() {
  // Decoding a large experiment would hold up the commit thread.
  const ExperimentPtr kept_awake = parts_.registry.SleepingSize(name_) == PlanSize::kSmall
                                       ? parts_.registry.FindAwake(name_)
                                       : parts_.registry.Find(name_).value_or(nullptr);
  HourPage page;
  RETURN_IF_ERROR(parts_.commit_loop.Transact(
      [&](Transaction& transaction) -> absl::Status {
        ASSIGN_OR_RETURN(const ExperimentPtr experiment, transaction.registry().Peek(name_));
        if (definition_ == nullptr) {
          start_time_ = transaction.now();
        } else if (definition_->uid() != experiment->uid()) {
          return absl::NotFoundError("the experiment has been deleted");
        }
        definition_ = experiment->definition();
        ASSIGN_OR_RETURN(page, ReadHourPage(transaction.store(), *experiment, next_, end_));
        return absl::OkStatus();
      },
      Store::Access::kRead));
  next_ = page.end;
  return std::move(page.hours);
}

}  // namespace banditd
