#include "server/policy/models/change_points.h"

#include <algorithm>
#include <cmath>

#include "server/policy/numeric/logistic.h"
#include "server/policy/numeric/tiny.h"

namespace banditd {
namespace {

// Signs of a varying base rate take at most this much off the log odds of a fall. It is among the
// values chosen on the standard scenarios of tests/bench/regret_bench.cc, as are the next two.
constexpr double kMaxOverdispersionPenalty = 5;
// A change point with lower log odds (a probability of 1.8%) is ignored, which saves a second fit.
constexpr double kMinLogOdds = -4;
// A change point of at least this probability is applied, so the arm's earlier data stop counting.
constexpr double kAcceptProbability = 0.99;
// With less information than this, in clicks, the score is too skewed for a normal approximation.
// It is a judgement, close to the textbook rule of five expected counts.
constexpr double kMinInformation = 4;
// An arm with n clicks gives a split at most about n / 4 of information, so one with fewer clicks
// than this, its prior's included, is not scanned.
constexpr double kMinClicks = 4 * kMinInformation;
// This only prevents a division by zero. Half a click tells none from one despite rounding.
constexpr double kMinPearsonClicks = 0.5;
// This is a judgement between the noise of few clicks and the bias of a changing mix.
constexpr double kMinPlainShare = 0.2;
// An arm that declines gradually is split once in each pass. The limit is a judgement: each pass
// follows the decline more closely, and costs another fit.
constexpr int kMaxSplitPasses = 3;

// The sufficient statistics of one series over a span of consecutive periods.
struct SpanSums {
  double clicks = 0;
  double exposure = 0;
  // These are the score and the Fisher information for a shift in the series' log rate.
  double score = 0;
  double information = 0;
  // These are the number of periods, and the sum over them of clicks^2 / exposure.
  double periods = 0;
  double squares = 0;

  SpanSums operator-(const SpanSums& other) const {
    return {clicks - other.clicks,           exposure - other.exposure, score - other.score,
            information - other.information, periods - other.periods,   squares - other.squares};
  }

  // Returns Pearson's statistic for the hypothesis that the raw rate is the same in every period.
  // It is the sum of (observed - expected)^2 / expected, which reduces to the expression below.
  double PearsonChiSquare() const {
    return clicks > kMinPearsonClicks ? squares * exposure / clicks - clicks : 0;
  }
};

// Returns the log odds of a change point between two spans, as the greater of two values.
//
// The first comes from Rao's score test for a shift in the log rate relative to the other arms,
// with the arm's overall rate as a nuisance parameter. Half the statistic approximates the log
// likelihood ratio:
//   shift_score^2 / information / 2 - penalty
//
// The second is the project's own heuristic. A binomial score test for a fall in the raw rate gives
// prior log odds, which are capped at 0 because the base rate could have fallen instead. It adds
// the quadratic approximation to the other arms' log likelihood ratio for a `shift` of that size:
//   fall_prior_log_odds + shift * shift_score - shift^2 * information / 2
double LogOdds(const SpanSums& before, const SpanSums& after, BaseRatePrior base_rate_prior,
               double penalty) {
  const double total = before.information + after.information + kTiny;
  const double information = before.information * after.information / total;
  const double shift_score =
      (after.score * before.information - before.score * after.information) / total;
  double log_odds = kMinLogOdds;
  if (information >= kMinInformation)
    log_odds = shift_score * shift_score / information / 2 - penalty;

  if (base_rate_prior == BaseRatePrior::kWeak) return log_odds;

  // Given the arm's total clicks and a constant rate, those after the boundary are binomial.
  const double clicks = before.clicks + after.clicks;
  const double share = after.exposure / (before.exposure + after.exposure);
  const double shortfall = clicks * share - after.clicks;
  if (shortfall <= 0 || share <= 0 || share >= 1 || after.clicks < 0 || before.clicks <= 0)
    return log_odds;
  const double fall_log_odds =
      shortfall * shortfall / (clicks * share * (1 - share)) / 2 - kChangePointPenalty;
  if (fall_log_odds <= kMinLogOdds) return log_odds;
  const double shift =
      std::log((after.clicks + 1) / (before.clicks * after.exposure / before.exposure + 1));
  // A raw rate that also varies within the spans is probably following the base rate. Pearson's
  // statistic has a mean of about `periods` and a variance of twice that if it does not vary.
  const double periods = before.periods + after.periods;
  const double overdispersion_z =
      ((before.PearsonChiSquare() + after.PearsonChiSquare()) - periods) / std::sqrt(2 * periods);
  const double fall_prior_log_odds =
      std::min(fall_log_odds, 0.0) -
      std::clamp(overdispersion_z - kOverdispersionMargin, 0.0, kMaxOverdispersionPenalty);
  return std::max(log_odds, fall_prior_log_odds + shift * (shift_score - shift * information / 2));
}

// A raw rate on targeted traffic also moves with the mix of requests. So a series is watched for a
// fall on its plain decisions alone, where those bring at least kMinPlainShare of its clicks.
std::vector<bool> HaveEnoughPlainClicks(const Observations& observations) {
  std::vector<double> margins(observations.series());
  for (const auto& cell : observations.cells)
    margins[cell.series] += (1 - kMinPlainShare) * cell.clicks - cell.targeted_clicks;
  std::vector<bool> enough(margins.size());
  for (size_t s = 0; s < margins.size(); ++s) enough[s] = margins[s] >= 0;
  return enough;
}

// Adds one period to the sums of each series that is `scanned`.
void AddPeriod(const Observations& observations, const Residuals& residuals, size_t period,
               std::span<const int> scanned, const std::vector<bool>& plain_only,
               std::vector<SpanSums>& spans) {
  for (const auto& cell : observations.Period(period)) {
    SpanSums& sums = spans[cell.series];
    const double clicks = cell.clicks - (plain_only[cell.series] ? cell.targeted_clicks : 0);
    const double exposure = cell.exposure - (plain_only[cell.series] ? cell.targeted_exposure : 0);
    if (exposure <= 0) continue;
    sums.clicks += clicks;
    sums.exposure += exposure;
    sums.periods += 1;
    sums.squares += clicks * clicks / exposure;
  }
  for (const int series : scanned) {
    spans[series].score += residuals.at(period, series).score;
    spans[series].information += residuals.at(period, series).information;
  }
}

// Returns the best change point of each active arm that has one above kMinLogOdds, with the
// likeliest first.
std::vector<ChangePoint> FindChangePoints(const Observations& observations, const RateModel& model,
                                          const Residuals& residuals, std::span<const int> active,
                                          BaseRatePrior base_rate_prior, double penalty) {
  std::vector<int> scanned;
  std::ranges::copy_if(active, std::back_inserter(scanned),
                       [&](int arm) { return model.covariance.floors[arm] * kMinClicks <= 1; });
  if (scanned.empty()) return {};
  const std::vector<bool> plain_only = HaveEnoughPlainClicks(observations);
  std::vector<SpanSums> totals(observations.series());
  for (size_t p = 0; p < observations.periods(); ++p)
    AddPeriod(observations, residuals, p, scanned, plain_only, totals);
  struct BestSplit {
    int arm;
    size_t period = 0;
    double log_odds = kMinLogOdds;
  };
  std::vector<BestSplit> splits;
  splits.reserve(scanned.size());
  for (const int arm : scanned) splits.push_back({arm});

  std::vector<SpanSums> before(observations.series());
  for (size_t p = 1; p < observations.periods(); ++p) {
    AddPeriod(observations, residuals, p - 1, scanned, plain_only, before);
    for (BestSplit& split : splits) {
      const int arm = split.arm;
      if (std::max(before[arm].clicks, before[arm].information) < kMinInformation) continue;
      const double log_odds =
          LogOdds(before[arm], totals[arm] - before[arm], base_rate_prior, penalty);
      if (log_odds > split.log_odds) split = {arm, p, log_odds};
    }
  }

  std::ranges::sort(splits, std::greater(), &BestSplit::log_odds);
  std::vector<ChangePoint> change_points;
  for (const auto& [arm, period, log_odds] : splits) {
    if (period > 0) change_points.push_back({arm, period, Logistic(log_odds)});
  }
  return change_points;
}

}  // namespace

ChangePointFit FitWithChangePoints(Observations& observations, std::span<const int> active,
                                   BaseRatePrior base_rate_prior, double penalty) {
  for (int pass = 0;; ++pass) {
    RateModel model = RateModel::Fit(observations, {base_rate_prior});
    Residuals residuals(observations, model);
    std::vector<ChangePoint> candidates =
        FindChangePoints(observations, model, residuals, active, base_rate_prior, penalty);
    if (pass == kMaxSplitPasses || candidates.empty() ||
        candidates[0].probability < kAcceptProbability) {
      return {std::move(model), std::move(residuals), std::move(candidates)};
    }
    // When one of two rivals changes, each seems to have changed against the other. So only the
    // likeliest is applied at first, and the rest wait for the next fit.
    for (const ChangePoint& change_point : candidates) {
      if (change_point.probability < kAcceptProbability) break;
      observations.Split(change_point.arm, change_point.period);
      if (pass == 0) break;
    }
  }
}

std::vector<RateHypothesis> MixChangePoints(Observations observations, ChangePointFit fit,
                                            BaseRatePrior base_rate_prior) {
  std::vector<RateHypothesis> hypotheses;
  hypotheses.push_back({std::move(fit.model), 1});
  if (fit.candidates.empty()) return hypotheses;
  const ChangePoint& likeliest = fit.candidates.front();
  observations.Split(likeliest.arm, likeliest.period);
  hypotheses.front().probability -= likeliest.probability;
  hypotheses.push_back(
      {RateModel::Fit(observations, {base_rate_prior}), likeliest.probability, likeliest.arm});
  return hypotheses;
}

}  // namespace banditd
