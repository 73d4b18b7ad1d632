// HTTP/1.0 and 1.1 (RFC 9112), on Beast's parser. One request is in progress at a time, and any
// that were sent after it wait.
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <ctime>
#include <limits>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "server/http/transport/protocol.h"

namespace banditd {
namespace {

namespace beast = boost::beast;

absl::string_view ViewOf(beast::string_view text) { return {text.data(), text.size()}; }

absl::string_view DateField() {
  thread_local time_t formatted_time = 0;
  thread_local std::string field;
  if (const time_t time = std::time(nullptr); std::exchange(formatted_time, time) != time) {
    field = absl::FormatTime("date: %a, %d %b %Y %H:%M:%S GMT\r\n", absl::FromTimeT(time),
                             absl::UTCTimeZone());
  }
  return field;
}

// A client that takes the server for a proxy sends a whole URL.
absl::string_view WithoutOrigin(absl::string_view target) {
  const size_t scheme_end = absl::StartsWith(target, "/") ? target.npos : target.find("://");
  if (scheme_end == target.npos) return target;
  const size_t path = target.find('/', scheme_end + 3);
  return path == target.npos ? "/" : target.substr(path);
}

class Http1 final : public Protocol {
 public:
  explicit Http1(Parts parts) : Protocol(std::move(parts)) {}

  ~Http1() override {
    if (stream_ != nullptr) Close(*stream_);
    memory().Resize(held_, 0);
  }

  void Receive(absl::string_view bytes) override {
    if (!unparsed_.empty()) {
      unparsed_.append(bytes.data(), bytes.size());
    } else if (bytes.remove_prefix(Parse(bytes)); !bytes.empty()) {
      unparsed_.assign(bytes.data(), bytes.size());
    } else {
      return;
    }
    ParseWaiting();
  }

  void Produce(std::string& out) override {
    while (stream_ != nullptr && out.size() < kOutputBytes) {
      const bool must_continue = std::exchange(expects_continue_, false);
      if (stream_->stage != Stream::Stage::kAnswered) {
        if (must_continue && IsReading()) out += "HTTP/1.1 100 Continue\r\n\r\n";
        return;
      }
      // The rest of a request that was answered early cannot be told from the next one.
      finished_ =
          draining_ || stream_->is_malformed || !parser_->is_done() || !parser_->keep_alive();
      Write(stream_->response, out);
      Close(*stream_);
      stream_ = nullptr;
      idle_since_ = now();
      if (!unparsed_.empty()) ParseWaiting();
    }
  }

  // Closing between requests could cut off one that is on its way, so the next response says so.
  void Drain() override { draining_ = true; }

  void Expire() override {
    if (now() < NextDeadline()) return;
    if (stream_ == nullptr) {
      finished_ = true;
    } else {
      TimeOut(*stream_);
    }
  }

  Steady::time_point NextDeadline() const override {
    return stream_ == nullptr ? idle_since_ + limits().idle_timeout : stream_->expiry;
  }

  bool WantsInput() const override { return !finished_ && (stream_ == nullptr || IsReading()); }
  bool IsFinished() const override { return finished_; }

 private:
  // Passes one request's parts on.
  class Parser final : public beast::http::basic_parser<true> {
   public:
    explicit Parser(Http1& owner) : owner_(owner) {
      eager(true);
      // Protocol has its own limits, which hold however the bytes are split.
      header_limit(std::numeric_limits<uint32_t>::max());
      body_limit(std::numeric_limits<uint64_t>::max());
    }

    bool is_version_1_0 = false;

   private:
    using Error = beast::error_code;
    using Text = beast::string_view;

    void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                         Error& /*error*/) override {
      is_version_1_0 = version == 10;
      owner_.OnHeader(*owner_.stream_, ":method", ViewOf(method));
      owner_.OnHeader(*owner_.stream_, ":path", WithoutOrigin(ViewOf(target)));
    }

    void on_field_impl(beast::http::field field, Text name, Text value, Error& /*error*/) override {
      has_transfer_encoding_ |= field == beast::http::field::transfer_encoding;
      owner_.OnHeader(*owner_.stream_, ViewOf(name), ViewOf(value));
    }

    void on_header_impl(Error& error) override {
      Stream& stream = *owner_.stream_;
      // A proxy in front might see another end of the request than this server does.
      if (has_transfer_encoding_ && (!chunked() || is_version_1_0)) {
        error = beast::http::error::bad_transfer_encoding;
      } else if (!is_version_1_0 && stream.head[Header::kHost].empty()) {
        stream.Reject(TextResponse(400, "the request has no Host header"));
      } else {
        owner_.OnHead(stream);
        if (content_length().value_or(0) > owner_.limits().max_body_bytes)
          stream.Respond(owner_.BodyTooLarge(stream));
        owner_.expects_continue_ =
            !is_version_1_0 && absl::EqualsIgnoreCase(stream.head[Header::kExpect], "100-continue");
      }
    }

    size_t on_body_impl(Text bytes, Error& /*error*/) override {
      owner_.OnBody(*owner_.stream_, ViewOf(bytes));
      return bytes.size();
    }

    size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes, Error& error) override {
      return on_body_impl(bytes, error);
    }

    void on_finish_impl(Error& /*error*/) override { owner_.OnEnd(owner_.stream_); }

    void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Error& /*error*/) override {
    }
    void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/,
                          Error& /*error*/) override {}
    void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
#if BOOST_VERSION >= 109000
    void on_trailer_field_impl(beast::http::field /*field*/, Text /*name*/, Text /*value*/,
                               Error& /*error*/) override {}
#endif

    Http1& owner_;
    bool has_transfer_encoding_ = false;
  };

  bool IsReading() const { return stream_->stage <= Stream::Stage::kBody; }

  // Returns how many of the bytes it has used. It stops at the end of a request.
  size_t Parse(absl::string_view bytes) {
    size_t used = 0;
    while (used < bytes.size() && WantsInput()) {
      if (stream_ == nullptr) {
        // Old clients send a line end after a body.
        if (bytes[used] == '\r' || bytes[used] == '\n') {
          ++used;
          continue;
        }
        stream_ = Open();
        parser_ = std::make_unique<Parser>(*this);
      }
      beast::error_code error;
      used += parser_->put(boost::asio::const_buffer(&bytes[used], bytes.size() - used), error);
      if (error == beast::http::error::need_more) break;
      if (error)
        stream_->Reject(TextResponse(400, "this is not a valid request: " + error.message()));
    }
    return used;
  }

  // The parser takes no line until it has the whole of it.
  void ParseWaiting() {
    unparsed_.erase(0, Parse(unparsed_));
    if (unparsed_.empty()) unparsed_.shrink_to_fit();
    memory().Resize(held_, unparsed_.capacity());
    if (stream_ == nullptr || !IsReading()) return;
    if (unparsed_.size() > limits().max_head_bytes) stream_->Respond(HeadTooLarge());
    if (!memory().HasRoom()) stream_->Fail(MemoryBudget::Exhausted());
  }

  void Write(const HttpResponse& response, std::string& out) const {
    const auto reason = obsolete_reason(beast::http::int_to_status(response.status));
    absl::StrAppend(&out, "HTTP/1.1 ", response.status, " ", ViewOf(reason), "\r\n", DateField(),
                    "content-length: ", response.body.size(), "\r\n");
    for (const auto& [name, value] : response.fields)
      absl::StrAppend(&out, name, ": ", value, "\r\n");
    for (const auto& [name, value] : response.computed_fields)
      absl::StrAppend(&out, name, ": ", value, "\r\n");
    out += finished_                 ? "connection: close\r\n\r\n"
           : parser_->is_version_1_0 ? "connection: keep-alive\r\n\r\n"
                                     : "\r\n";
    if (stream_->head[Header::kMethod] != "HEAD") out += response.body;
  }

  void OnResponse(Stream& /*stream*/) override {}

  // It is null between requests.
  StreamPtr stream_;
  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
  size_t held_ = 0;
  Steady::time_point idle_since_ = Steady::now();
  bool expects_continue_ = false;
  bool draining_ = false;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Protocol> MakeHttp1(Protocol::Parts parts) {
  return std::make_unique<Http1>(std::move(parts));
}

}  // namespace banditd
