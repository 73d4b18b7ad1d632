#include "server/http/transport/http_connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace banditd {
namespace {

namespace asio = boost::asio;

// The first byte of a TLS handshake, which starts no method of HTTP.
constexpr char kTlsHandshake = 0x16;
constexpr absl::string_view kHttp2Start = "PRI ";

constexpr absl::string_view kNeedsTls =
    "HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"
    "this port speaks TLS; use https://\n";

// Closing a socket that has unread input resets it, which can destroy a response on its way. So
// input is discarded for this long first.
constexpr auto kLingerTime = std::chrono::seconds(1);
// In a stop, a request gets the first to come, and an answer to be read. The second bounds it all,
// and is longer than a call can wait for a silent store.
constexpr auto kStopGrace = std::chrono::seconds(1);
constexpr auto kStopTimeout = std::chrono::seconds(7);
constexpr auto kStopPollInterval = std::chrono::milliseconds(100);

Peer PeerAt(const asio::ip::tcp::endpoint& endpoint) {
  asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  std::string text = address.to_string();
  return {address.is_v4() ? absl::StrCat("ipv4:", text, ":", endpoint.port())
                          : absl::StrCat("ipv6:[", text, "]:", endpoint.port()),
          std::move(text)};
}

}  // namespace

HttpConnection::HttpConnection(EventLoop& loop)
    : running_(loop.context_.get_executor()),
      loop_(loop),
      port_(loop.port_),
      socket_(loop.context_.get_executor()),
      timer_(loop.context_.get_executor()) {}

void HttpConnection::Start(int socket, EventLoop::Connections::iterator place) {
  place_ = place;
  ++port_.counters.connections;
  // The family matters only to calls that this class does not make.
  ErrorCode error;
  if (socket_.assign(asio::ip::tcp::v6(), socket, error)) close(socket);
  if (!error && !socket_.non_blocking(true, error)) peer_ = PeerAt(socket_.remote_endpoint(error));
  if (error) return Close();

  ReadClock();
  close_time_ = now_ + port_.limits.head_timeout;
  if (const auto age = port_.limits.max_age; age.count() > 0) {
    // From 90 to 110%, so that connections that came together do not all end together.
    drain_time_ = now_ + age * (90 + std::hash<std::string>()(peer_.name) % 21) / 100;
  }
  Advance();
}

void HttpConnection::BeginStop() {
  ReadClock();
  drain_time_ = stop_time_ = grace_start_ = now_;
  OnTimer();
}

void HttpConnection::Close() {
  if (std::exchange(is_closed_, true)) return;
  const auto self = shared_from_this();
  protocol_ = nullptr;
  tls_ = nullptr;
  EndHandshake();
  memory_.Resize(unsent_held_, 0);
  memory_.Settle();
  ErrorCode ignored;
  std::ignore = socket_.close(ignored);
  timer_.cancel();
  --port_.counters.connections;
  loop_.connections_.erase(place_);
}

bool HttpConnection::IsOwnThread() const {
  return running_.get_executor().running_in_this_thread();
}

void HttpConnection::Post(std::function<void()> job) {
  asio::post(running_.get_executor(), [self = shared_from_this(), job = std::move(job)] {
    self->ReadClock();
    job();
    self->AdvanceSoon();
  });
}

void HttpConnection::ReadClock() {
  now_ = Steady::now();
  if (protocol_ != nullptr) protocol_->SetTime(now_);
}

void HttpConnection::Read() {
  is_reading_ = true;
  socket_.async_read_some(asio::buffer(input_),
                          [self = shared_from_this()](ErrorCode error, size_t size) {
                            self->is_reading_ = false;
                            if (error) self->Close();
                            if (!self->is_closed_) self->OnRead(size);
                          });
}

void HttpConnection::OnRead(size_t size) {
  ReadClock();
  const size_t requests = protocol_ == nullptr ? 0 : protocol_->requests();
  TakeFromSocket({input_.data(), size});
  if (size == input_.size()) {
    ErrorCode error;  // The next read meets it again.
    TakeFromSocket({loop_.input_.data(), socket_.read_some(asio::buffer(loop_.input_), error)});
  }
  if (protocol_ != nullptr && protocol_->requests() != requests)
    loop_.connections_.splice(loop_.connections_.end(), loop_.connections_, place_);
  Advance();
}

void HttpConnection::TakeFromSocket(absl::string_view bytes) {
  if (input_ended_ || bytes.empty()) return;
  if (!std::exchange(has_read_, true) && port_.tls != nullptr && port_.tls->enabled()) {
    if (bytes[0] == kTlsHandshake) {
      BeginHandshake();
    } else if (!port_.also_plain) {
      return Linger(std::string(kNeedsTls));
    }
  }
  if (tls_ == nullptr) return TakeText(bytes);
  input_ended_ = !tls_->Decrypt(bytes, [this](absl::string_view text) { TakeText(text); });
  if (tls_->IsEstablished()) EndHandshake();
}

void HttpConnection::BeginHandshake() {
  if (loop_.handshakes_.size() >= loop_.max_handshakes_) {
    ++port_.counters.evicted;
    loop_.handshakes_.front()->Close();
  }
  handshake_place_ = loop_.handshakes_.insert(loop_.handshakes_.end(), shared_from_this());
  tls_ = std::make_unique<TlsSession>(*port_.tls, port_.verifies_clients, port_.speaks_http2);
}

void HttpConnection::EndHandshake() {
  if (const auto place = std::exchange(handshake_place_, std::nullopt))
    loop_.handshakes_.erase(*place);
}

void HttpConnection::TakeText(absl::string_view text) {
  if (protocol_ != nullptr) return protocol_->Receive(text);
  first_bytes_.append(text.data(), text.size());
  if (first_bytes_.size() < kHttp2Start.size()) return;
  if (tls_ != nullptr) peer_.certificate_name = tls_->CertificateName();
  const bool is_http2 = port_.speaks_http2 && absl::StartsWith(first_bytes_, kHttp2Start);
  protocol_ =
      (is_http2 ? MakeHttp2 : MakeHttp1)({port_.site, port_.limits, memory_, shared_from_this()});
  protocol_->SetTime(now_);
  if (unsent_.empty()) close_time_ = kNever;
  protocol_->Receive(std::exchange(first_bytes_, {}));
}

void HttpConnection::Advance() {
  if (is_closed_) return;
  if (unsent_.empty() && !is_lingering_) {
    std::string& output = loop_.output_;
    output.clear();
    if (protocol_ != nullptr) protocol_->Produce(output);
    const bool has_more = output.size() >= Protocol::kOutputBytes;
    if (tls_ != nullptr) tls_->Encrypt(output);
    if (!output.empty()) Write(output);
    if (is_closed_) return;

    const bool is_finished = protocol_ != nullptr && protocol_->IsFinished();
    if (!unsent_.empty()) {
      // It goes on when the write ends.
    } else if (has_more) {
      AdvanceSoon();
    } else if (is_finished || (input_ended_ && !IsHandling())) {
      Linger();
    } else if (!is_reading_ && !input_ended_ && (protocol_ == nullptr || protocol_->WantsInput())) {
      Read();
    }
  }
  if (is_lingering_ && !is_reading_) Read();
  memory_.Settle();
  ArmTimer();
}

// Other connections get a turn first, and answers that come together share a write.
void HttpConnection::AdvanceSoon() {
  if (std::exchange(is_advancing_soon_, true)) return;
  asio::post(running_.get_executor(), [self = shared_from_this()] {
    self->is_advancing_soon_ = false;
    self->ReadClock();
    self->Advance();
  });
}

void HttpConnection::Write(std::string& bytes) {
  ErrorCode error;
  const size_t written = socket_.write_some(asio::buffer(bytes), error);
  if (error && error != asio::error::would_block) return Close();
  unsent_.assign(bytes, written);
  if (bytes.capacity() > 4 * Protocol::kOutputBytes) std::string().swap(bytes);
  if (unsent_.empty()) return;

  memory_.Resize(unsent_held_, unsent_.size());
  if (memory_.IsChargedTo(loop_.anonymous_memory_) && !memory_.HasRoom()) return Close();
  if (protocol_ != nullptr) close_time_ = now_ + port_.limits.write_timeout;
  asio::async_write(socket_, asio::buffer(unsent_),
                    [self = shared_from_this()](ErrorCode failure, size_t /*size*/) {
                      if (failure) self->Close();
                      if (self->is_closed_) return;
                      std::string().swap(self->unsent_);
                      self->memory_.Resize(self->unsent_held_, 0);
                      if (self->protocol_ != nullptr) self->close_time_ = kNever;
                      self->ReadClock();
                      self->Advance();
                    });
}

void HttpConnection::Linger(std::string last_bytes) {
  if (tls_ != nullptr) {
    tls_->Shutdown();
    tls_->Encrypt(last_bytes);
  }
  ErrorCode ignored;
  socket_.write_some(asio::buffer(last_bytes), ignored);
  std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  protocol_ = nullptr;
  is_lingering_ = input_ended_ = true;
  close_time_ = now_ + kLingerTime;
}

HttpConnection::Steady::time_point HttpConnection::NextDeadline() const {
  Steady::time_point next = close_time_;
  if (stop_time_ != kNever) next = std::min(next, now_ + kStopPollInterval);
  if (protocol_ == nullptr) return next;
  // While a write waits, the protocol can send nothing, and its client is not idle.
  return std::min({next, drain_time_, unsent_.empty() ? protocol_->NextDeadline() : kNever});
}

// Deadlines mostly move later, so the timer is left to fire early, and is then set again.
void HttpConnection::ArmTimer() {
  const Steady::time_point deadline = NextDeadline();
  if (deadline >= timer_expiry_) return;
  timer_.expires_at(timer_expiry_ = deadline);
  timer_.async_wait([self = shared_from_this()](ErrorCode error) {
    if (error || self->is_closed_) return;
    self->timer_expiry_ = kNever;
    self->ReadClock();
    self->OnTimer();
  });
}

void HttpConnection::OnTimer() {
  if (stop_time_ != kNever && IsHandling()) grace_start_ = now_;
  if (now_ >= close_time_ || (stop_time_ != kNever && now_ >= std::min(stop_time_ + kStopTimeout,
                                                                       grace_start_ + kStopGrace)))
    return Close();
  if (protocol_ != nullptr) {
    if (now_ >= drain_time_) {
      drain_time_ = kNever;
      protocol_->Drain();
    }
    if (unsent_.empty()) protocol_->Expire();
  }
  Advance();
}

}  // namespace banditd
