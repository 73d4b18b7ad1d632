// The limits of the API. docs/api.md lists them. Those with no comment are round numbers, chosen to
// be above what campaigns need and small enough to test.
#pragma once

#include <cstddef>

#include "server/base/time.h"

namespace banditd {

inline constexpr size_t kMaxExperiments = 100'000;
inline constexpr int kMaxLiveArms = 10'000;
inline constexpr int kMaxFeatures = 256;
// A feature takes two bytes in an id, which base64 makes 2.67.
inline constexpr size_t kIdBytesPerFeature = 3;
// The limit on arms times the square of the dimensions, which keeps a model within some tens of
// megabytes.
inline constexpr int64_t kMaxModelSize = 4'000'000;
inline constexpr int kMaxBatchItems = 4'096;
inline constexpr size_t kMaxNameBytes = 128;
inline constexpr size_t kMaxPayloadBytes = size_t{64} << 10;
inline constexpr size_t kMaxUrlBytes = 2048;
// gRPC's default limit on a received message.
inline constexpr size_t kMaxMessageBytes = size_t{4} << 20;
// A decision id holds a time in six bytes.
inline constexpr Millis kMaxTime = (Millis{1} << 48) - 1;
inline constexpr bool IsTime(Millis time) { return time >= 0 && time <= kMaxTime; }
inline constexpr Millis kMaxWindow = 30 * kDay;
inline constexpr Millis kDefaultRetractFor = 7 * kDay;
inline constexpr Millis kMaxRetractFor = 60 * kDay;
inline constexpr int kMaxLiveMetrics = 16;
// A metric's number takes one byte.
inline constexpr int kMaxMetricNumber = 255;
// For one decision and metric.
inline constexpr size_t kMaxEvents = 100;
inline constexpr int kMaxBudgets = 2'000;
inline constexpr int kMaxSlots = 32;
// These two leave room in a visitor string for the views of one arm beside a decision id.
inline constexpr int kMaxFrequencyCap = 50;
inline constexpr int kMaxStickyFeatures = 128;
inline constexpr size_t kMaxVisitorBytes = 1023;
// Enough to compare a month with the same month of the year before.
inline constexpr Millis kTotalsRetention = 400 * kDay;
// These keep sums, squares and products far from overflow.
inline constexpr bool IsCount(int64_t count) { return count >= 0 && count <= int64_t{1} << 50; }
inline constexpr double kMaxReward = 1e12;
inline constexpr double kMaxBid = 1e18;

}  // namespace banditd
