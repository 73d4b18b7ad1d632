#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "bandit/v1/allocator.pb.h"
#include "server/base/v1.h"

namespace banditd {

// The fields of a v1::ChooseArmRequest, as views of text that lies elsewhere. A long list of arms
// or bids then costs no allocation for each.
struct ChooseRequest {
  struct Bid {
    absl::string_view arm;
    double value = 0;
  };
  struct Feature {
    absl::string_view name;
    google::protobuf::Value::KindCase kind = google::protobuf::Value::KIND_NOT_SET;
    double number = 0;
    absl::string_view category;
  };

  // Whether it gives nothing but its experiment's name, and perhaps a visitor.
  bool IsBare() const {
    return slots == 0 && !has_eligible && bids.empty() && context.empty() && baseline.empty() &&
           preview.empty();
  }

  absl::string_view experiment;
  int slots = 0;
  bool has_eligible = false;
  std::span<const absl::string_view> eligible;
  std::span<const Bid> bids;
  std::span<const Feature> context;
  absl::string_view baseline;
  absl::string_view preview;
  absl::string_view visitor;
};

// A list of requests, which owns their lists but not their text. Not thread-safe.
class ChooseRequests {
 public:
  ChooseRequests() = default;
  explicit ChooseRequests(const v1::ChooseArmRequest& message, size_t copies = 1) {
    Add(message, copies);
  }
  explicit ChooseRequests(v1::ChooseArmRequest&&, size_t = 1) = delete;

  // The message must stay as it is for as long as the requests are used.
  void Add(const v1::ChooseArmRequest& message, size_t copies = 1);
  // Adds an empty request for the caller to fill in.
  ChooseRequest& Add() { return requests_.emplace_back(); }

  // Returns a copy of the list, which lasts until Clear().
  template <typename Item>
  std::span<const Item> Keep(const std::vector<Item>& list) {
    const std::span<Item> copy = Allocate<Item>(list.size());
    std::ranges::uninitialized_copy(list, copy);
    return copy;
  }

  // Removes the requests, and frees their memory.
  void Clear();

  std::span<const ChooseRequest> all() const { return requests_; }
  size_t memory_bytes() const { return requests_.size() * sizeof(ChooseRequest) + list_bytes_; }

 private:
  template <typename Item>
  std::span<Item> Allocate(size_t count) {
    if (count == 0) return {};
    list_bytes_ += count * sizeof(Item);
    return {std::pmr::polymorphic_allocator<Item>(&lists_).allocate(count), count};
  }
  template <typename Item, typename Source, typename Convert>
  std::span<const Item> KeepConverted(const Source& source, Convert convert);

  std::vector<ChooseRequest> requests_;
  std::pmr::monotonic_buffer_resource lists_;
  size_t list_bytes_ = 0;
};

}  // namespace banditd
