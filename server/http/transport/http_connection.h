#pragma once

#include "server/http/transport/event_loop.h"
// This comment keeps that include first.
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <optional>

#include "server/http/transport/protocol.h"
#include "server/http/transport/tls_session.h"

namespace banditd {

// Carries bytes between one socket and its protocol, and keeps its deadlines. It reads nothing
// while the client has yet to take what was written. But for the methods of Link, only its loop's
// thread may use it.
class HttpConnection final : public Link, public std::enable_shared_from_this<HttpConnection> {
 public:
  explicit HttpConnection(EventLoop& loop);

  // It owns the socket, and removes itself from `place` when it closes.
  void Start(int socket, EventLoop::Connections::iterator place);
  void BeginStop();
  void Close();

  bool IsHandling() const { return protocol_ != nullptr && protocol_->IsHandling(); }

  const Peer& peer() const override { return peer_; }
  bool IsOwnThread() const override;
  void Post(std::function<void()> job) override;

 private:
  using Steady = std::chrono::steady_clock;
  using Executor = boost::asio::io_context::executor_type;
  using ErrorCode = boost::system::error_code;
  static constexpr Steady::time_point kNever = Steady::time_point::max();

  void ReadClock();
  void Read();
  void OnRead(size_t size);
  void TakeFromSocket(absl::string_view bytes);
  void BeginHandshake();
  void EndHandshake();
  void TakeText(absl::string_view text);

  // Writes what is ready, and then starts whatever wait comes next.
  void Advance();
  void AdvanceSoon();
  void Write(std::string& bytes);
  // Sends a few last bytes if the socket takes them, and closes once the client has.
  void Linger(std::string last_bytes = "");

  Steady::time_point NextDeadline() const;
  void ArmTimer();
  void OnTimer();

  // The loop runs for as long as an exchange on another thread holds the connection.
  const EventLoop::WorkGuard running_;
  EventLoop& loop_;
  const Port& port_;
  EventLoop::Connections::iterator place_;
  std::optional<EventLoop::Connections::iterator> handshake_place_;
  boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor> socket_;
  boost::asio::basic_waitable_timer<Steady, boost::asio::wait_traits<Steady>, Executor> timer_;
  Peer peer_;
  ConnectionMemory memory_{loop_.anonymous_memory_, peer_.name};
  std::unique_ptr<TlsSession> tls_;
  // It is null until the first bytes have told which version the client speaks.
  std::unique_ptr<Protocol> protocol_;
  std::string first_bytes_;

  // Most requests fit, and the rest of one that does not is read into the loop's buffer.
  std::array<char, 4096> input_;
  // What the socket would not take at once.
  std::string unsent_;
  size_t unsent_held_ = 0;

  Steady::time_point now_;
  Steady::time_point timer_expiry_ = kNever;
  // For the first bytes, a write or lingering, whichever is going on.
  Steady::time_point close_time_ = kNever;
  Steady::time_point drain_time_ = kNever;
  Steady::time_point stop_time_ = kNever;
  // In a stop, when a request was last seen being handled.
  Steady::time_point grace_start_;
  bool has_read_ = false;
  bool is_reading_ = false;
  bool is_advancing_soon_ = false;
  // Whether nothing more is to be taken from the client.
  bool input_ended_ = false;
  bool is_lingering_ = false;
  bool is_closed_ = false;
};

}  // namespace banditd
