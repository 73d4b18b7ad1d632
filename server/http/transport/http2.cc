// HTTP/2 (RFC 9113), on nghttp2, which checks frames and headers and bounds floods of pings,
// settings and CONTINUATION frames.
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "server/http/transport/protocol.h"

namespace banditd {
namespace {

// Memory is bounded as it is used, so flow control need not hold a full message back.
constexpr int kStreamWindow = 4 << 20;
constexpr int kConnectionWindow = 16 << 20;
// gRPC's clients reset each call that misses its deadline, and a reset costs less than a call. So
// this is above any rate of calls.
constexpr uint64_t kResetsPerSecond = 1'000'000;
// After the notice of a GOAWAY, requests that are on their way have until a ping is answered, or
// this long.
constexpr auto kGoAwayGrace = std::chrono::milliseconds(500);
// Expire() looks at every stream, so it is not asked for more often than this.
constexpr auto kMinExpiryInterval = std::chrono::milliseconds(10);
// A connection that is out of memory gets this many errors that say so. Further streams are reset,
// which keeps nothing for them, with the code that gRPC's clients take as RESOURCE_EXHAUSTED.
constexpr size_t kSpareStreams = 16;

using Fields = absl::InlinedVector<nghttp2_nv, 8>;

void AddField(absl::string_view name, absl::string_view value, bool is_constant, Fields& fields) {
  const auto bytes = [](absl::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  const int flags =
      NGHTTP2_NV_FLAG_NO_COPY_NAME | (is_constant ? NGHTTP2_NV_FLAG_NO_COPY_VALUE : 0);
  fields.push_back(
      {bytes(name), bytes(value), name.size(), value.size(), static_cast<uint8_t>(flags)});
}

absl::string_view TextOf(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

class Http2 final : public Protocol {
 public:
  explicit Http2(Parts parts) : Protocol(std::move(parts)) {
    static const Setup setup;
    if (nghttp2_session_server_new2(&session_, setup.callbacks, this, setup.options) != 0)
      throw std::bad_alloc();
    const std::array<nghttp2_settings_entry, 4> settings{
        {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limits().max_streams},
         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow},
         {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, static_cast<uint32_t>(limits().max_head_bytes)},
         {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
  }

  ~Http2() override {
    for (const auto& [id, stream] : streams_) Close(*stream);
    nghttp2_session_del(session_);
  }

  void Receive(absl::string_view bytes) override {
    last_heard_ = now();
    is_pinged_ = false;
    broken_ |= nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(bytes.data()),
                                        bytes.size()) < 0;
  }

  void Produce(std::string& out) override {
    while (!broken_ && out.size() < kOutputBytes) {
      const uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
      broken_ = size < 0;
      if (size <= 0) break;
      out.append(reinterpret_cast<const char*>(bytes), size);
    }
    if (streams_.empty()) next_expiry_ = Steady::time_point::max();
  }

  void Drain() override {
    if (std::exchange(draining_, true)) return;
    nghttp2_submit_shutdown_notice(session_);
    nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
    go_away_time_ = now() + kGoAwayGrace;
  }

  void Expire() override {
    if (now() >= go_away_time_) GoAway();
    if (now() >= SilenceDeadline()) {
      broken_ |= std::exchange(is_pinged_, true);
      nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
    }
    next_expiry_ = Steady::time_point::max();
    for (const auto& [id, stream] : streams_) {
      if (now() >= stream->expiry) ExpireStream(*stream);
      next_expiry_ = std::min(next_expiry_, std::max(stream->expiry, now() + kMinExpiryInterval));
    }
  }

  Steady::time_point NextDeadline() const override {
    return std::min({next_expiry_, go_away_time_, SilenceDeadline()});
  }

  bool WantsInput() const override { return !IsFinished(); }

  bool IsFinished() const override {
    return broken_ ||
           (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0);
  }

 private:
  // What all sessions share.
  struct Setup {
    Setup() {
      if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        throw std::bad_alloc();
      nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, OnBeginHeaders);
      nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeaderField);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
      nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
      nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClose);
      nghttp2_option_set_no_closed_streams(options, 1);
      nghttp2_option_set_stream_reset_rate_limit(options, kResetsPerSecond, kResetsPerSecond);
#if NGHTTP2_VERSION_NUM >= 0x014300
      // Frames for a stream that this server has reset are ordinary too.
      nghttp2_option_set_glitch_rate_limit(options, kResetsPerSecond, kResetsPerSecond);
#endif
    }
    Setup(const Setup&) = delete;
    Setup& operator=(const Setup&) = delete;
    ~Setup() {
      nghttp2_session_callbacks_del(callbacks);
      nghttp2_option_del(options);
    }

    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
  };

  static Http2& Self(void* self) { return *static_cast<Http2*>(self); }

  static int OnBeginHeaders(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    Http2& self = Self(data);
    self.opening_ = nullptr;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    self.streams_without_room_ = self.memory().HasRoom() ? 0 : self.streams_without_room_ + 1;
    if (self.streams_without_room_ > kSpareStreams) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                NGHTTP2_ENHANCE_YOUR_CALM);
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    const StreamPtr& stream = self.streams_[frame->hd.stream_id] = self.Open();
    stream->id = frame->hd.stream_id;
    stream->is_http2 = true;
    self.opening_ = stream.get();
    self.Watch(*stream);
    return 0;
  }

  static int OnHeaderField(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                           const uint8_t* name, size_t name_size, const uint8_t* value,
                           size_t value_size, uint8_t /*flags*/, void* data) {
    if (Http2& self = Self(data); self.opening_ != nullptr)
      self.OnHeader(*self.opening_, TextOf(name, name_size), TextOf(value, value_size));
    return 0;
  }

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t id,
                    const uint8_t* bytes, size_t size, void* data) {
    Http2& self = Self(data);
    if (const auto found = self.streams_.find(id); found != self.streams_.end())
      self.OnBody(*found->second, TextOf(bytes, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* data) {
    Http2& self = Self(data);
    const nghttp2_frame_hd& header = frame->hd;
    if (header.type == NGHTTP2_PING && (header.flags & NGHTTP2_FLAG_ACK) != 0) self.GoAway();
    if (header.type != NGHTTP2_HEADERS && header.type != NGHTTP2_DATA) return 0;
    const auto found = self.streams_.find(header.stream_id);
    if (found == self.streams_.end()) return 0;
    self.OnHead(*found->second);
    if ((header.flags & NGHTTP2_FLAG_END_STREAM) != 0) self.OnEnd(found->second);
    self.Watch(*found->second);
    return 0;
  }

  static int OnStreamClose(nghttp2_session* /*session*/, int32_t id, uint32_t /*code*/,
                           void* data) {
    Http2& self = Self(data);
    if (const auto found = self.streams_.find(id); found != self.streams_.end()) {
      if (self.opening_ == found->second.get()) self.opening_ = nullptr;
      self.Close(*found->second);
      self.streams_.erase(found);
    }
    return 0;
  }

  static ssize_t ReadBody(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t room,
                          uint32_t* flags, nghttp2_data_source* source, void* /*data*/) {
    Stream& stream = *static_cast<Stream*>(source->ptr);
    const HttpResponse& response = stream.response;
    const size_t size = response.body.copy(reinterpret_cast<char*>(buffer), room, stream.sent);
    stream.sent += size;
    if (stream.sent == response.body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream.sent == response.body.size() && !response.trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      Fields fields;
      for (const auto& [name, value] : response.trailers) AddField(name, value, true, fields);
      nghttp2_submit_trailer(session, id, fields.data(), fields.size());
    }
    return static_cast<ssize_t>(size);
  }

  // A stream that is answered early stays open until its request ends, or it expires. Resetting it
  // at once would make some clients drop the answer.
  void OnResponse(Stream& stream) override {
    const HttpResponse& response = stream.response;
    const bool is_ok = response.status == 200;
    const absl::AlphaNum status(response.status);
    Fields fields;
    AddField(":status", is_ok ? "200" : status.Piece(), is_ok, fields);
    for (const auto& [name, value] : response.fields) AddField(name, value, true, fields);
    for (const auto& [name, value] : response.computed_fields) AddField(name, value, false, fields);
    const nghttp2_data_provider body{.source = {.ptr = &stream}, .read_callback = ReadBody};
    const bool has_body = !response.body.empty() && stream.head[Header::kMethod] != "HEAD";
    nghttp2_submit_response(session_, stream.id, fields.data(), fields.size(),
                            has_body ? &body : nullptr);
    Watch(stream);
  }

  void Watch(const Stream& stream) { next_expiry_ = std::min(next_expiry_, stream.expiry); }

  void ExpireStream(Stream& stream) {
    if (stream.stage == Stream::Stage::kHead) {
      broken_ = true;  // No other frame can come until its headers end.
    } else if (stream.stage == Stream::Stage::kAnswered) {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
      stream.expiry = Steady::time_point::max();
    } else {
      TimeOut(stream);
    }
  }

  // Names the last stream that will be answered, if that is due.
  void GoAway() {
    if (std::exchange(go_away_time_, Steady::time_point::max()) == Steady::time_point::max())
      return;
    nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(session_), NGHTTP2_NO_ERROR,
                          nullptr, 0);
  }

  Steady::time_point SilenceDeadline() const {
    const auto ping_time = last_heard_ + limits().idle_timeout;
    return is_pinged_ ? ping_time + limits().head_timeout : ping_time;
  }

  nghttp2_session* session_ = nullptr;
  absl::flat_hash_map<int32_t, StreamPtr> streams_;
  // The stream whose headers are coming, or null for trailers.
  Stream* opening_ = nullptr;
  size_t streams_without_room_ = 0;
  // No stream expires before this.
  Steady::time_point next_expiry_ = Steady::time_point::max();
  Steady::time_point go_away_time_ = Steady::time_point::max();
  Steady::time_point last_heard_;
  bool is_pinged_ = false;
  bool draining_ = false;
  bool broken_ = false;
};

}  // namespace

std::unique_ptr<Protocol> MakeHttp2(Protocol::Parts parts) {
  return std::make_unique<Http2>(std::move(parts));
}

}  // namespace banditd
