#include "server/engine/commit/dedup_cache.h"

#include <algorithm>
#include <deque>

#include "server/base/status_macros.h"

namespace banditd {
namespace {

// Writing this much takes a small part of a tick. The rest waits for the next.
constexpr size_t kMaxDueBytesAtOnce = size_t{1} << 20;

absl::Status Damaged() {
  return absl::DataLossError("the store holds a damaged row of banditd_marks");
}

Store::BitmapKey KeyOf(const stored::DedupBitmap& bitmap) {
  return {bitmap.closes(), bitmap.process(), bitmap.number()};
}

}  // namespace

void EncodeBitmap(const Store::BitmapKey& key, const DedupBitmap& words, stored::DedupBitmap& out) {
  out.set_closes(key.closes);
  out.set_process(key.process);
  out.set_number(key.number);
  out.mutable_words()->Reserve(2 * static_cast<int>(words.size()));
  int last = 0;
  for (const auto& [index, word] : words) {
    out.add_words(index - std::exchange(last, index));
    out.add_words(word.bits);
  }
}

DedupCache::Entry& DedupCache::Touch(const Store::BitmapKey& key, int64_t position, Millis steady) {
  const auto [entry, inserted] = entries_.try_emplace(key);
  if (inserted) {
    dirty_rows_.Add({key, position, steady});
    bytes_ += entry->second.bytes();
  }
  return entry->second;
}

absl::Status DedupCache::Add(const stored::DedupBitmap& bitmap, Entry& entry) {
  if (bitmap.words_size() % 2 != 0) return Damaged();
  const size_t before = entry.bytes();
  int64_t index = 0;
  for (int i = 0; i < bitmap.words_size(); i += 2) {
    index += bitmap.words(i);
    if (index >= kDecisionsPerBitmap / DedupWord::kDecisions) return Damaged();
    entry.words[static_cast<int>(index)] += {bitmap.words(i + 1)};
  }
  bytes_ += entry.bytes() - before;
  return absl::OkStatus();
}

absl::Status DedupCache::MergeStoredRows(Store& store, std::span<const Store::BitmapKey> keys) {
  std::vector<Store::BitmapKey> unread;
  std::ranges::copy_if(keys, std::back_inserter(unread), [&](const Store::BitmapKey& key) {
    return !entries_.at(key).has_stored_row;
  });
  std::ranges::sort(unread);
  stored::DedupBitmap bitmap;
  RETURN_IF_ERROR(store.ReadBitmaps(unread, [&](absl::string_view row) {
    if (!bitmap.ParseFromArray(row.data(), static_cast<int>(row.size()))) return Damaged();
    const auto entry = entries_.find(KeyOf(bitmap));
    return entry == entries_.end() ? Damaged() : Add(bitmap, entry->second);
  }));
  for (const Store::BitmapKey& key : unread) entries_.at(key).has_stored_row = true;
  return absl::OkStatus();
}

absl::Status DedupCache::Load(Store& store, std::span<const Store::BitmapKey> keys,
                              int64_t position, Millis steady) {
  for (const Store::BitmapKey& key : keys) Touch(key, position, steady);
  return MergeStoredRows(store, keys);
}

absl::Status DedupCache::Flush(Store& store, Millis time, stored::Record& record) {
  std::vector<Store::BitmapKey> keys;
  size_t freed = 0;
  for (const auto& dirty : dirty_rows_.rows()) {
    const bool due = dirty.since < time && freed < kMaxDueBytesAtOnce;
    if (!due && bytes_ - freed <= max_bytes_) break;
    keys.push_back(dirty.key);
    freed += entries_.at(dirty.key).bytes();
  }
  RETURN_IF_ERROR(MergeStoredRows(store, keys));

  std::ranges::sort(keys);
  std::deque<std::string> encoded;
  std::vector<Store::BitmapRow> rows;
  stored::DedupBitmap bitmap;
  for (const Store::BitmapKey& key : keys) {
    bitmap.Clear();
    EncodeBitmap(key, Get(key), bitmap);
    rows.push_back({key, encoded.emplace_back(bitmap.SerializeAsString())});
    EncodeBitmap(key, {}, *record.add_flushed());
  }
  return store.WriteBitmaps(rows);
}

absl::Status DedupCache::Apply(const stored::Record& record, int64_t position, Millis steady) {
  for (const stored::DedupBitmap& flushed : record.flushed()) {
    if (const auto entry = entries_.extract(KeyOf(flushed))) bytes_ -= entry.mapped().bytes();
    dirty_rows_.Remove(KeyOf(flushed));
  }
  for (const stored::DedupBitmap& bitmap : record.new_bits())
    RETURN_IF_ERROR(Add(bitmap, Touch(KeyOf(bitmap), position, steady)));
  return absl::OkStatus();
}

}  // namespace banditd
