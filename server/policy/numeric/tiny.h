#pragma once

namespace banditd {

// A floor that only prevents a division by zero, or the logarithm of zero.
inline constexpr double kTiny = 1e-9;

}  // namespace banditd
