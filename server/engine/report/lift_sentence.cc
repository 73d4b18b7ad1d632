#include "server/engine/report/lift_sentence.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// Small shares keep a decimal, so that one which excludes zero does not read as zero.
std::string Percent(double share) {
  return absl::StrFormat("%.*f%%", std::abs(share) < 0.03 ? 1 : 0, 100 * share);
}

std::string Roughly(Millis time) {
  const auto in = [&](Millis unit, const char* units) {
    return absl::StrCat(FormatCount((time + unit / 2) / unit), " more ", units);
  };
  return time >= 2 * kDay        ? in(kDay, "days")
         : time >= 2 * kHour     ? in(kHour, "hours")
         : time >= 120 * kSecond ? in(60 * kSecond, "minutes")
                                 : "a minute more";
}

std::string DescribeWait(const Definition& definition, const Lift& lift) {
  const double share = definition.holdout_share();
  if (share == 0 || share == 1 || definition.state() != v1::Experiment::RUNNING) return "";
  if (!lift.time_needed)
    return "; showing a lift of 10% takes about 1,000 rewards in the smaller group";
  if (*lift.time_needed == 0) return "";
  return absl::StrCat("; at this rate, showing a lift of ", Percent(kLiftWorthShowing),
                      " or more takes about ", Roughly(*lift.time_needed));
}

}  // namespace

std::string DescribeLift(const Definition& definition, const Lift& lift, bool has_bids) {
  const v1::Reward::Kind kind = definition.experiment().reward().kind();
  const bool more = lift.direction > 0;
  const char* what =
      has_bids ? (more ? "more value (bid times reward)" : "less value (bid times reward)")
      : kind == v1::Reward::CLICK   ? (more ? "more clicks" : "fewer clicks")
      : kind == v1::Reward::REVENUE ? (more ? "more revenue" : "less revenue")
                                    : (more ? "higher scores" : "lower scores");
  if (!lift.estimate) {
    if (lift.direction != 0)
      return absl::StrCat("The policy gets ", what,
                          " than the holdout, which has earned too little to say by what share.");
    if (definition.holdout_share() == 0) return "";
    if (definition.holdout_share() == 1)
      return "Every request is held out, so there is no lift to measure, and baselines say nothing "
             "of which arm is better.";
    return absl::StrCat("It is too early to compare with the holdout",
                        DescribeWait(definition, lift), ".");
  }
  const auto [mean, low, high] = *lift.estimate;
  if (lift.direction == 0) {
    return absl::StrCat("There is no clear difference from the holdout (", Percent(low), " to ",
                        Percent(high), ")", DescribeWait(definition, lift), ".");
  }
  return absl::StrCat("The policy gets ", Percent(std::abs(mean)), " ", what, " than the holdout (",
                      Percent(more ? low : -high), " to ", Percent(more ? high : -low), ").");
}

}  // namespace banditd
