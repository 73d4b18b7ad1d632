#include "server/http/transport/protocol.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// About what nghttp2 and a table keep for a stream.
constexpr size_t kStreamOverheadBytes = 512;
// RFC 9113 counts this for each header beside its text.
constexpr size_t kHeaderOverheadBytes = 32;

}  // namespace

void Protocol::Stream::Respond(HttpResponse answer) {
  if (IsAbandoned()) return;
  if (link_->IsOwnThread()) return protocol_.Accept(*this, std::move(answer));
  link_->Post([self = shared_from_this(), answer = std::move(answer)]() mutable {
    self->Respond(std::move(answer));
  });
}

Protocol::StreamPtr Protocol::Open() {
  auto stream = std::make_shared<Stream>(*this);
  stream->start = now_;
  stream->expiry = now_ + limits().head_timeout;
  Charge(*stream);
  return stream;
}

void Protocol::OnHeader(Stream& stream, absl::string_view name, absl::string_view value) {
  if (stream.stage != Stream::Stage::kHead) return;
  stream.head_bytes += name.size() + value.size() + kHeaderOverheadBytes;
  if (stream.head_bytes > limits().max_head_bytes) return stream.Reject(HeadTooLarge());
  if (!stream.head.Add(name, value)) stream.Reject(TextResponse(400, "name only one host"));
  Charge(stream);
}

void Protocol::OnHead(Stream& stream) {
  if (stream.stage != Stream::Stage::kHead) return;
  ++requests_;
  stream.stage = Stream::Stage::kBody;
  parts_.site.Route(stream);
  if (stream.budget != nullptr) memory().MoveTo(*stream.budget);
  if (stream.stage != Stream::Stage::kBody) return;
  stream.expiry = std::min(stream.deadline, now_ + limits().body_timeout);
  if (!memory().HasRoom()) stream.Fail(MemoryBudget::Exhausted());
}

void Protocol::OnBody(Stream& stream, absl::string_view bytes) {
  if (stream.stage != Stream::Stage::kBody) return;
  if (stream.body.size() + bytes.size() > limits().max_body_bytes)
    return stream.Respond(BodyTooLarge(stream));
  stream.body.append(bytes.data(), bytes.size());
  Charge(stream);
  if (!memory().HasRoom()) stream.Fail(MemoryBudget::Exhausted());
}

void Protocol::OnEnd(const StreamPtr& stream) {
  if (stream->stage != Stream::Stage::kBody) return;
  stream->stage = Stream::Stage::kHandling;
  stream->expiry = stream->deadline;
  ++handling_;
  stream->on_body(stream, std::exchange(stream->body, {}));
  Charge(*stream);
}

void Protocol::Accept(Stream& stream, HttpResponse response) {
  if (stream.stage == Stream::Stage::kHandling) --handling_;
  stream.stage = Stream::Stage::kAnswered;
  stream.abandoned_.store(true, std::memory_order_relaxed);
  stream.expiry = now_ + limits().write_timeout;
  stream.response = std::move(response);
  std::string().swap(stream.body);
  Charge(stream);
  OnResponse(stream);
}

void Protocol::Close(Stream& stream) {
  if (stream.stage == Stream::Stage::kHandling) --handling_;
  stream.stage = Stream::Stage::kAnswered;
  stream.abandoned_.store(true, std::memory_order_relaxed);
  memory().Resize(stream.held_, 0);
}

void Protocol::Charge(Stream& stream) {
  memory().Resize(stream.held_, sizeof stream + kStreamOverheadBytes + stream.head_bytes +
                                    stream.body.capacity() + stream.response.body.capacity());
}

void Protocol::TimeOut(Stream& stream) {
  const bool is_deadline = stream.expiry == stream.deadline;
  HttpResponse response = ErrorResponse(
      stream.dialect, absl::DeadlineExceededError(is_deadline ? "the call's deadline has passed"
                                                              : "the request was slow to come"));
  if (!is_deadline && stream.dialect != Dialect::kGrpc) response.status = 408;
  stream.Respond(std::move(response));
}

HttpResponse Protocol::HeadTooLarge() const {
  return TextResponse(
      431, absl::StrCat("the request's head is over the limit of ",
                        FormatCount(static_cast<int64_t>(limits().max_head_bytes)), " bytes"));
}

HttpResponse Protocol::BodyTooLarge(const Stream& stream) const {
  HttpResponse response = ErrorResponse(
      stream.dialect, absl::ResourceExhaustedError(absl::StrCat(
                          "the request's body is over the limit of ",
                          FormatCount(static_cast<int64_t>(limits().max_body_bytes)), " bytes")));
  if (stream.dialect == Dialect::kPlain) response.status = 413;
  return response;
}

}  // namespace banditd
