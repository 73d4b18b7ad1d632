#include "server/engine/commit/dedup_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>

#include "server/base/status_macros.h"

namespace banditd {
namespace {

// Writing this much takes a small part of a tick. The rest waits for the next.
constexpr size_t kMaxDueBytesAtOnce = size_t{1} << 20;

Store::BitmapKey KeyOf(const stored::DedupBitmap& bitmap) {
  return {bitmap.closes(), bitmap.process(), bitmap.number()};
}

}  // namespace

void EncodeBitmap(const Store::BitmapKey& key, const DedupBitmap& bitmap,
                  stored::DedupBitmap& out) {
  out.set_closes(key.closes);
  out.set_process(key.process);
  out.set_number(key.number);
  out.mutable_words()->Reserve(2 * static_cast<int>(bitmap.words.size()));
  int last = 0;
  for (const auto& [index, word] : bitmap.words) {
    out.add_words(index - std::exchange(last, index));
    out.add_words(word.bits);
  }
  if (!bitmap.ledgers.empty()) out.set_ledgers(bitmap.ledgers.Encode());
}

bool DecodeBitmap(const stored::DedupBitmap& in, bool is_older, DedupBitmap& bitmap) {
  if (in.words_size() % 2 != 0) return false;
  int64_t index = 0;
  for (int i = 0; i < in.words_size(); i += 2) {
    index += in.words(i);
    if (index >= kDecisionsPerBitmap / DedupWord::kDecisions) return false;
    bitmap.words[static_cast<int>(index)] += {in.words(i + 1)};
  }
  return is_older ? bitmap.ledgers.AddOlder(in.ledgers()) : bitmap.ledgers.AddNewer(in.ledgers());
}

DedupCache::Entry& DedupCache::Touch(const Store::BitmapKey& key, int64_t position, Millis steady) {
  const auto [entry, inserted] = entries_.try_emplace(key);
  if (inserted) {
    dirty_rows_.Add({key, position, steady});
    bytes_ += entry->second.bytes();
  }
  return entry->second;
}

bool DedupCache::Add(const stored::DedupBitmap& bitmap, bool is_row, Entry& entry) {
  const size_t before = entry.bytes();
  const bool sound = DecodeBitmap(bitmap, /*is_older=*/is_row, entry.bitmap);
  bytes_ += entry.bytes() - before;
  return sound;
}

absl::Status DedupCache::MergeStoredRows(Store& store, std::span<const Store::BitmapKey> keys) {
  std::vector<Store::BitmapKey> unread;
  std::ranges::copy_if(keys, std::back_inserter(unread), [&](const Store::BitmapKey& key) {
    return !entries_.at(key).has_stored_row;
  });
  std::ranges::sort(unread);
  stored::DedupBitmap bitmap;
  RETURN_IF_ERROR(store.ReadBitmaps(unread, [&](const Store::BitmapRow& row) {
    Entry& entry = entries_.at(row.key);
    entry.damaged =
        row.damaged ||
        !bitmap.ParseFromArray(row.bitmap.data(), static_cast<int>(row.bitmap.size())) ||
        KeyOf(bitmap) != row.key || !Add(bitmap, /*is_row=*/true, entry);
    if (entry.damaged)
      spdlog::error("a row of banditd_marks is damaged, so its decisions' rewards are refused");
    return absl::OkStatus();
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
    EncodeBitmap(key, {}, *record.add_flushed());
    const DedupBitmap* words = Get(key);
    if (words == nullptr) continue;
    bitmap.Clear();
    EncodeBitmap(key, *words, bitmap);
    rows.push_back({key, encoded.emplace_back(bitmap.SerializeAsString())});
  }
  return store.WriteBitmaps(rows);
}

absl::Status DedupCache::Apply(const stored::Record& record, int64_t position, Millis steady) {
  for (const stored::DedupBitmap& flushed : record.flushed()) {
    if (const auto entry = entries_.extract(KeyOf(flushed))) bytes_ -= entry.mapped().bytes();
    dirty_rows_.Remove(KeyOf(flushed));
  }
  for (const stored::DedupBitmap& bitmap : record.new_bits()) {
    if (!Add(bitmap, /*is_row=*/false, Touch(KeyOf(bitmap), position, steady)))
      return absl::DataLossError("the store holds a damaged log record");
  }
  return absl::OkStatus();
}

}  // namespace banditd
