// The thread of `launchgate run` that takes records off the traced processes' sockets.

#include "lib/run/receiver.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/parallel.h"
#include "tests/fixtures.h"

namespace launchgate {
namespace {

TEST(Receiver, HandsOverEveryRecordOfEachConnectionInOrder) {
  constexpr size_t kSenders = 8;
  constexpr uint64_t kRecords = 200;
  // Binding only the family gives the socket an unused abstract name.
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
  sockaddr_un name{AF_UNIX};
  auto* address = reinterpret_cast<sockaddr*>(&name);
  socklen_t size = sizeof name;
  ASSERT_EQ(bind(listener.get(), address, sizeof name.sun_family), 0);
  ASSERT_EQ(getsockname(listener.get(), address, &size), 0);
  ASSERT_EQ(listen(listener.get(), kSenders), 0);
  const SocketPair stop = MakeSocketPair("a signal to stop").value();
  Receiver receiver(std::move(listener), stop.near);

  const std::jthread job([&] {
    ParallelFor(kSenders, kSenders, [&](size_t) {
      const Fd sender(socket(AF_UNIX, SOCK_STREAM, 0));
      ASSERT_EQ(connect(sender.get(), address, size), 0);
      for (uint64_t i = 0; i < kRecords; ++i) {
        const trace::Record record{.handle = i, .tail_bytes = 100 * i};
        const std::string head(reinterpret_cast<const char*>(&record), sizeof record);
        ASSERT_TRUE(WriteAll(sender.get(), head + std::string(100 * i, 't')).ok());
      }
    });
    ASSERT_TRUE(WriteAll(stop.far.get(), "x").ok());
  });

  std::map<uint64_t, uint64_t> received;
  size_t ended = 0;
  while (!receiver.done()) {
    const std::optional<Message> message = receiver.Take(After(Seconds(0.01)));
    if (!message.has_value()) continue;
    uint64_t& count = received[message->connection];
    if (message->is_last) {
      EXPECT_EQ(count, kRecords);
      ++ended;
    } else {
      EXPECT_EQ(message->tail, std::string(100 * count, 't'));
      EXPECT_EQ(message->record.handle, count++);
    }
  }
  EXPECT_EQ(ended, kSenders);
}

}  // namespace
}  // namespace launchgate
