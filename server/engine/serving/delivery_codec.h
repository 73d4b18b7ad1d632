#pragma once

#include "server/engine/definition/records.pb.h"
#include "server/policy/statistics/delivery_sums.h"

namespace banditd {

void EncodeDelivery(const DeliverySums& delivery, stored::DeliverySums& out);

// Returns whether its arms are below `arms`, and all else is in range.
bool IsSoundDelivery(const stored::DeliverySums& in, int64_t arms);

// `in` must be sound.
DeliverySums DecodeDelivery(const stored::DeliverySums& in);

}  // namespace banditd
