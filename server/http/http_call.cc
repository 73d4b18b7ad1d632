#include "server/http/http_call.h"

#include <utility>

#include "server/base/status_macros.h"
#include "server/calls/call.h"
#include "server/http/wire.h"

namespace banditd {
namespace {

// Either takes about a millisecond to decode.
constexpr size_t kMaxInlineJsonBytes = size_t{32} << 10;
constexpr size_t kMaxInlineBinaryBytes = size_t{256} << 10;

// It destroys itself when it is finished.
class HttpCall final : public Call {
 public:
  HttpCall(Api& api, const Method& method, ExchangePtr exchange)
      : Call(method, api.memory()), exchange_(std::move(exchange)) {}

  void Begin(std::string body, WorkQueue& decoders) {
    body_ = std::move(body);
    if (body_.size() <= (is_json() ? kMaxInlineJsonBytes : kMaxInlineBinaryBytes)) return Run();
    if (const absl::Status room = CheckRoom(); !room.ok()) return Finish(room);
    Hold(body_.capacity());
    decoders.Post([this] {
      const absl::Status wanted = CheckWanted();
      wanted.ok() ? Run() : Finish(wanted);
    });
  }

 private:
  bool is_json() const { return exchange_->dialect == Dialect::kConnectJson; }

  absl::Status Decode() {
    if (is_json()) return DecodeRequest(exchange_->dialect, std::exchange(body_, {}), request());
    ASSIGN_OR_RETURN(const absl::string_view bytes, BinaryMessageOf(exchange_->dialect, body_));
    return Parse(bytes);
  }

  void Run() {
    const absl::Status status = Decode();
    status.ok() ? Start(exchange_->principal) : Finish(status);
  }

  absl::Status CheckWanted() const override {
    if (exchange_->deadline != Exchange::Steady::time_point::max() &&
        Exchange::Steady::now() >= exchange_->deadline)
      return absl::DeadlineExceededError("the call's deadline has passed");
    if (exchange_->IsAbandoned()) return absl::CancelledError("the call was cancelled");
    return absl::OkStatus();
  }

  std::string PeerName() const override { return exchange_->peer().name; }
  std::string CertificateName() const override { return exchange_->peer().certificate_name; }

  // From here on the connection is charged for the answer. The exchange is let go last, since the
  // server may end as soon as it is.
  void Send(const absl::Status& status) override {
    const Dialect dialect = exchange_->dialect;
    HttpResponse answer =
        status.ok() ? EncodeResponse(dialect, response()) : ErrorResponse(dialect, status);
    Hold(0);
    const ExchangePtr exchange = std::move(exchange_);
    delete this;
    exchange->Respond(std::move(answer));
  }

  ExchangePtr exchange_;
  std::string body_;
};

}  // namespace

void StartCall(Api& api, const Method& method, ExchangePtr exchange, std::string body,
               WorkQueue& decoders) {
  (new HttpCall(api, method, std::move(exchange)))->Begin(std::move(body), decoders);
}

}  // namespace banditd
