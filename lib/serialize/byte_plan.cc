#include "lib/serialize/byte_plan.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <iterator>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/ir/mapped_file.h"
#include "lib/ir/other_core.h"

namespace tsonnx::serialize {
namespace {

// Small enough to stay in the cache between being computed and being written.
constexpr size_t kBatchSize = size_t{2} << 20;
// Transposing fewer rows at once would use only a part of each cache line that it reads.
constexpr size_t kRowsAtOnce = 16;

// Bytes that are in memory, or rows of a deferred weight.
struct Block {
  size_t size = 0;
  const std::byte* stored = nullptr;
  const Payload* deferred = nullptr;
  size_t first_row = 0;
};

// Consecutive blocks that are written at once. Their deferred rows share one buffer.
struct Batch {
  std::vector<Block> blocks;
  uint64_t offset = 0;
  size_t size = 0;
  size_t deferred_size = 0;
};

class Batches {
 public:
  explicit Batches(const std::vector<BytePlan::Part>& parts) {
    for (const BytePlan::Part& part : parts) std::visit([this](const auto& contents) { this->Add(contents); }, part);
  }

  const std::vector<Batch>& all() const { return batches_; }

 private:
  void Add(const std::string& bytes) { AddStored(std::as_bytes(std::span(bytes))); }

  void Add(const Payload& payload) {
    if (payload.is_stored()) return AddStored(payload.stored_bytes());
    const size_t row_size = payload.row_size();
    const size_t rows = payload.byte_size() / row_size;
    const size_t step = std::max<size_t>(kBatchSize / row_size / kRowsAtOnce, 1) * kRowsAtOnce;
    for (size_t row = 0; row < rows; row += step) {
      Add(Block{.size = std::min(step, rows - row) * row_size, .deferred = &payload, .first_row = row});
    }
  }

  void AddStored(std::span<const std::byte> bytes) {
    for (size_t at = 0; at < bytes.size(); at += kBatchSize) {
      Add(Block{.size = std::min(kBatchSize, bytes.size() - at), .stored = &bytes[at]});
    }
  }

  void Add(const Block& block) {
    if (batches_.empty() || batches_.back().size >= kBatchSize) batches_.push_back({.offset = size_});
    size_ += block.size;
    Batch& batch = batches_.back();
    batch.blocks.push_back(block);
    batch.size += block.size;
    if (block.deferred != nullptr) batch.deferred_size += block.size;
  }

  std::vector<Batch> batches_;
  uint64_t size_ = 0;
};

// Deals batches to two threads in long stretches, so that they seldom share a page of the file. A thread that has none
// left takes the later half of the other's.
class Dealer {
 public:
  explicit Dealer(size_t count) : stretches_{{{0, count / 2}, {count / 2, count}}} {}

  std::optional<size_t> NextFor(size_t thread) {
    const std::scoped_lock lock(mutex_);
    Stretch& own = stretches_[thread];
    if (own.next == own.end) {
      Stretch& other = stretches_[1 - thread];
      own = {std::midpoint(other.next, other.end), other.end};
      other.end = own.next;
    }
    return own.next == own.end ? std::nullopt : std::optional(own.next++);
  }

  void Stop() {
    const std::scoped_lock lock(mutex_);
    stretches_ = {};
  }

 private:
  struct Stretch {
    size_t next = 0;
    size_t end = 0;
  };

  std::mutex mutex_;
  std::array<Stretch, 2> stretches_;
};

void Send(const Batch& batch, std::vector<std::byte>& buffer, const BytePlan::Sink& sink) {
  if (buffer.size() < batch.deferred_size) buffer.resize(batch.deferred_size);
  std::span<std::byte> free = buffer;
  std::vector<BytePlan::Run> runs;
  for (const Block& block : batch.blocks) {
    runs.emplace_back(block.deferred == nullptr ? block.stored : free.data(), block.size);
    if (block.deferred == nullptr) continue;
    block.deferred->ComputeRows(block.first_row, free.first(block.size));
    free = free.subspan(block.size);
  }
  sink(batch.offset, runs);
  std::ranges::for_each(runs, ir::ReleasePages);
}

}  // namespace

void BytePlan::Append(std::string bytes) {
  size_ += bytes.size();
  parts_.emplace_back(std::move(bytes));
}

void BytePlan::Append(Payload payload) {
  size_ += payload.byte_size();
  parts_.emplace_back(std::move(payload));
}

void BytePlan::Append(BytePlan plan) {
  size_ += plan.size_;
  std::ranges::move(plan.parts_, std::back_inserter(parts_));
}

void BytePlan::Stream(const Sink& sink, const Progress& progress) const {
  const Batches batches(parts_);
  std::vector<std::byte> buffer;
  for (const Batch& batch : batches.all()) {
    Send(batch, buffer, sink);
    if (progress) progress(batch.offset + batch.size);
  }
}

// Each thread writes what it has computed. Handing a buffer to the other core can cost more than computing it.
void BytePlan::Scatter(const Sink& sink, const Sink& second_sink, const Progress& progress) const {
  const Batches planned(parts_);
  const std::vector<Batch>& batches = planned.all();
  if (batches.size() < 2) return Stream(sink, progress);
  Dealer dealer(batches.size());
  std::atomic<uint64_t> done = 0;
  const auto work = [&](size_t thread, const Sink& its_sink, const Progress& report) {
    const absl::Cleanup stop_the_other = [&] { dealer.Stop(); };
    std::vector<std::byte> buffer;
    while (const std::optional<size_t> next = dealer.NextFor(thread)) {
      Send(batches[*next], buffer, its_sink);
      done += batches[*next].size;
      if (report) report(std::min(done.load(), size_ - 1));  // the end comes only when both have stopped
    }
  };
  if (progress) progress(0);  // the other thread may take every batch
  std::future<void> second = ir::OnOtherCore([&] { work(1, second_sink, nullptr); });
  work(0, sink, progress);
  second.get();
  if (progress) progress(size_);
}

}  // namespace tsonnx::serialize
