#include "lib/run/receiver.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <vector>

#include "lib/base/receive.h"

namespace launchgate {
namespace {

constexpr size_t kMostQueuedBytes = 256 << 20;
// A queued descriptor counts as this many bytes, which limits the queue to about 512 of them.
constexpr size_t kDescriptorCost = 512 << 10;
constexpr uint64_t kLongestTail = uint64_t{1} << 30;

size_t CostOf(const Message& message) {
  return sizeof message + message.tail.size() + (message.fd.valid() ? kDescriptorCost : 0);
}

}  // namespace

Receiver::Receiver(Fd listener, const Fd& stop)
    : listener_(std::move(listener)), stop_(stop), thread_([this] { Run(); }) {}

void Receiver::Run() {
  constexpr int kPiecesInTurn = 64;
  for (bool stopping = false; !stopping;) {
    std::vector<pollfd> waited = {{stop_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const Connection& each : connections_) waited.push_back({each.socket.get(), POLLIN});
    poll(waited.data(), waited.size(), -1);
    stopping = waited[0].revents != 0;
    if (stopping || waited[1].revents != 0) Accept();
    size_t next = 2;
    connections_.remove_if([&](Connection& connection) {
      // Stop further sends, so that a process that outlives the job cannot keep this loop reading.
      if (stopping) shutdown(connection.socket.get(), SHUT_RD);
      const size_t place = next++;
      const bool ready = stopping || place >= waited.size() || waited[place].revents != 0;
      if (!ready || (Read(connection, stopping ? INT32_MAX : kPiecesInTurn) && !stopping)) {
        return false;
      }
      Put({connection.message.connection, connection.message.pid, /*is_last=*/true});
      return true;
    });
  }
  shutdown(listener_.get(), SHUT_RDWR);
  const MutexLock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

void Receiver::Accept() {
  for (;;) {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket.valid()) return;
    ucred peer{};
    socklen_t size = sizeof peer;
    // Any user can reach an abstract socket. A job that root starts may become another user.
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        (peer.uid == geteuid() || geteuid() == 0)) {
      connections_.push_back({std::move(socket), {++accepted_, peer.pid}});
    }
  }
}

bool Receiver::Read(Connection& connection, int most_pieces) {
  Message& message = connection.message;
  const std::span head(reinterpret_cast<char*>(&message.record), sizeof message.record);
  for (int piece = 0; piece < most_pieces; ++piece) {
    const std::span<char> rest =
        connection.received < head.size()
            ? head.subspan(connection.received)
            : std::span(message.tail).subspan(connection.received - head.size());
    const ssize_t size = ReceiveWithFd(connection.socket.get(), rest, MSG_DONTWAIT, &message.fd);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    connection.received += size;
    if (connection.received == head.size()) {
      if (message.record.tail_bytes > kLongestTail) return false;
      message.tail.resize(message.record.tail_bytes);
    }
    if (connection.received == head.size() + message.tail.size()) {
      Put(std::exchange(message, {message.connection, message.pid}));
      connection.received = 0;
    }
  }
  return true;
}

void Receiver::Put(Message message) {
  const MutexLock lock(mutex_);
  while (queued_bytes_ > kMostQueuedBytes) changed_.wait(mutex_);
  queued_bytes_ += CostOf(message);
  queue_.push_back(std::move(message));
  changed_.notify_all();
}

std::optional<Message> Receiver::Take(Clock::time_point deadline) {
  const MutexLock lock(mutex_);
  while (queue_.empty()) {
    if (stopped_ || changed_.wait_until(mutex_, deadline) == std::cv_status::timeout) {
      return std::nullopt;
    }
  }
  Message message = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= CostOf(message);
  changed_.notify_all();
  return message;
}

bool Receiver::done() {
  const MutexLock lock(mutex_);
  return stopped_ && queue_.empty();
}

}  // namespace launchgate
