#include "server/engine/serving/delivery_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

using StoredArms = stored::DeliverySums::Arms;

// It is far above the greatest bid times the greatest reward times the greatest count.
bool IsAmount(double amount) { return std::abs(amount) <= 1e100; }
bool IsDay(int day) { return day >= 0 && day <= kMaxTime / kDay + 1; }

void Encode(const ArmDeliveries& arms, StoredArms& out) {
  for (int last = 0; const auto& entry : arms)
    out.add_arm_steps(entry.first - std::exchange(last, entry.first));
  for (size_t i = 0; i < kDeliveredSums.size(); ++i) {
    const auto sum = kDeliveredSums[i];
    if (std::ranges::all_of(arms, [&](const auto& entry) { return entry.second.*sum == 0; }))
      continue;
    out.set_columns(out.columns() | 1U << i);
    for (const auto& entry : arms) out.add_sums(entry.second.*sum);
  }
}

bool IsSound(const StoredArms& in, int64_t arms) {
  int64_t arm = 0;
  return IsTime(in.time()) && IsDay(in.day()) && in.columns() >> kDeliveredSums.size() == 0 &&
         in.sums_size() == int64_t{in.arm_steps_size()} * std::popcount(in.columns()) &&
         std::ranges::all_of(in.sums(), IsAmount) &&
         std::ranges::all_of(in.arm_steps(),
                             [&](int step) { return step >= 0 && (arm += step) < arms; });
}

void Decode(const StoredArms& in, ArmDeliveries& arms) {
  const int size = in.arm_steps_size();
  arms.reserve(size);
  for (int i = 0, arm = 0; i < size; ++i) {
    arm += in.arm_steps(i);
    Delivered& sums = arms[arm];
    int position = i;
    for (uint32_t columns = in.columns(); columns != 0; columns &= columns - 1, position += size)
      sums.*kDeliveredSums[std::countr_zero(columns)] = in.sums(position);
  }
}

}  // namespace

void EncodeDelivery(const DeliverySums& delivery, stored::DeliverySums& out) {
  Encode(delivery.total, *out.mutable_total());
  for (const auto& [day, arms] : delivery.days) {
    StoredArms& entry = *out.add_days();
    entry.set_day(day);
    Encode(arms, entry);
  }
  for (const auto& [key, arms] : delivery.recent) {
    StoredArms& entry = *out.add_recent();
    entry.set_time(key.first);
    entry.set_day(key.second);
    Encode(arms, entry);
  }
  for (Millis last = 0; const auto& [time, count] : delivery.requests) {
    out.add_request_time_steps(time - std::exchange(last, time));
    out.add_requests(count);
  }
  out.set_all_requests(delivery.all_requests);
  for (const auto& [key, account] : delivery.accounts) {
    stored::DeliverySums::Account& entry = *out.add_accounts();
    entry.set_budget(key.first);
    entry.set_day(key.second);
    entry.set_granted(account.granted);
    entry.set_settled(account.settled);
    entry.set_wanted(account.wanted);
    entry.set_used_up_at(account.used_up_at);
  }
}

bool IsSoundDelivery(const stored::DeliverySums& in, int64_t arms) {
  const auto has_sound_arms = [&](const StoredArms& entry) { return IsSound(entry, arms); };
  const auto is_account = [](const stored::DeliverySums::Account& account) {
    return IsDay(account.day()) && IsAmount(account.granted()) && IsAmount(account.settled()) &&
           IsTime(account.wanted()) && IsAmount(account.used_up_at());
  };
  Millis time = 0;
  return has_sound_arms(in.total()) && std::ranges::all_of(in.days(), has_sound_arms) &&
         std::ranges::all_of(in.recent(), has_sound_arms) &&
         in.request_time_steps_size() == in.requests_size() &&
         std::ranges::all_of(in.request_time_steps(),
                             [&](Millis step) { return IsTime(step) && IsTime(time += step); }) &&
         std::ranges::all_of(in.requests(), IsCount) && IsCount(in.all_requests()) &&
         std::ranges::all_of(in.accounts(), is_account);
}

DeliverySums DecodeDelivery(const stored::DeliverySums& in) {
  DeliverySums delivery;
  Decode(in.total(), delivery.total);
  for (const StoredArms& entry : in.days()) Decode(entry, delivery.days[entry.day()]);
  for (const StoredArms& entry : in.recent())
    Decode(entry, delivery.recent[{entry.time(), entry.day()}]);
  Millis time = 0;
  for (int i = 0; i < in.requests_size(); ++i) {
    time += in.request_time_steps(i);
    delivery.requests[time] = in.requests(i);
  }
  delivery.all_requests = in.all_requests();
  for (const stored::DeliverySums::Account& entry : in.accounts())
    delivery.accounts[{entry.budget(), entry.day()}] = {entry.granted(), entry.settled(),
                                                        entry.wanted(), entry.used_up_at()};
  return delivery;
}

}  // namespace banditd
