#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <random>
#include <sstream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "lib/serialize/byte_plan.h"
#include "lib/serialize/mapped_writer.h"

namespace tsonnx::serialize {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;

std::string Noise(size_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, std::minstd_rand(size));
  return bytes;
}

class MappedWriting : public ::testing::TestWithParam<bool> {};

TEST_P(MappedWriting, SharesPagesWithPlainWritesInAnyOrder) {
  const std::filesystem::path path = absl::StrCat(::testing::TempDir(), "tsonnx_mapped_", getpid());
  const std::string contents = Noise((30 * kMegabyte) + 5);
  // Pieces within a page, across a huge one, and larger than a window.
  const std::vector<size_t> cuts = {
      0, 3, 4097, (2 * kMegabyte) + 1, (15 * kMegabyte) - 7, 16 * kMegabyte, 29 * kMegabyte, contents.size()};
  AtomicFile file(path, std::nullopt);
  if (GetParam()) file.Reserve(contents.size());
  {
    MappedWriter mapped(file);
    for (const size_t piece : {6, 3, 4, 1, 0, 2, 5}) {
      const auto bytes = std::as_bytes(std::span(contents)).subspan(cuts[piece], cuts[piece + 1] - cuts[piece]);
      const std::vector runs = {bytes.first(2), bytes.subspan(2)};
      piece == 1 || piece == 5 ? file.Write(cuts[piece], runs) : mapped.Write(cuts[piece], runs);
    }
  }
  file.Publish(path.string() + ".new");
  std::ostringstream written;
  written << std::ifstream(path, std::ios::binary).rdbuf();
  std::filesystem::remove(path);
  EXPECT_TRUE(written.view() == contents);
}

INSTANTIATE_TEST_SUITE_P(IntoReservedRoomOrNot, MappedWriting, ::testing::Bool());

class Scatter : public ::testing::TestWithParam<int> {
 protected:
  Scatter() { plan_.Append(contents_); }

  std::string contents_ = Noise(21 * kMegabyte);
  BytePlan plan_;
};

TEST_P(Scatter, LeavesAllElseToOneThreadWhileTheOtherIsStuck) {
  std::string written(contents_.size(), '\0');
  std::atomic<size_t> left = contents_.size();
  std::array<int, 2> calls{};
  const auto sink_of = [&](int thread) {
    return [&, thread](uint64_t offset, std::span<const BytePlan::Run> runs) {
      for (const BytePlan::Run run : runs) {
        std::ranges::copy(run, std::as_writable_bytes(std::span(written)).subspan(offset).begin());
        offset += run.size();
        left -= run.size();
      }
      ++calls[thread];
      while (thread == GetParam() && left != 0) std::this_thread::yield();
    };
  };
  plan_.Scatter(sink_of(0), sink_of(1), nullptr);
  EXPECT_TRUE(written == contents_);
  EXPECT_EQ(calls[0] + calls[1], 11);
  EXPECT_LE(calls[GetParam()], 1);
}

TEST_P(Scatter, ThrowsWhatEitherSinkThrows) {
  std::promise<void> failing;
  const std::shared_future<void> has_failed = failing.get_future();
  std::array<BytePlan::Sink, 2> sinks;
  sinks.fill([&](auto, auto) { has_failed.wait(); });
  sinks[GetParam()] = [&](auto, auto) {
    failing.set_value();
    throw std::length_error("full");
  };
  EXPECT_THROW(plan_.Scatter(sinks[0], sinks[1], nullptr), std::length_error);
}

INSTANTIATE_TEST_SUITE_P(EitherThread, Scatter, ::testing::Values(0, 1));

}  // namespace
}  // namespace tsonnx::serialize
