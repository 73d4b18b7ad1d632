#pragma once

namespace banditd {

// Adds `term` to the number high + low, and leaves its nearest double in `high`. The pair has about
// 32 digits, so a huge term that is later taken back leaves the small ones whole. This is the
// TwoSum of Knuth, The Art of Computer Programming, volume 2, section 4.2.2.
inline void AddCompensated(double term, double& high, double& low) {
  const auto two_sum = [](double a, double b, double& error) {
    const double sum = a + b;
    const double from_b = sum - a;
    error = (a - (sum - from_b)) + (b - from_b);
    return sum;
  };
  double error = 0;
  const double sum = two_sum(high, term, error);
  high = two_sum(sum, low + error, low);
}

struct CompensatedSum {
  double high = 0;
  double low = 0;

  CompensatedSum& operator+=(const CompensatedSum& other) {
    AddCompensated(other.high, high, low);
    AddCompensated(other.low, high, low);
    return *this;
  }
  bool operator==(const CompensatedSum&) const = default;
};

}  // namespace banditd
