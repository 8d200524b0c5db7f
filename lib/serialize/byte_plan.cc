#include "lib/serialize/byte_plan.h"

#include <algorithm>
#include <array>
#include <future>
#include <iterator>
#include <utility>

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

// Consecutive blocks whose deferred rows share one buffer.
struct Batch {
  std::vector<Block> blocks;
  size_t deferred_size = 0;
};

class Batches {
 public:
  void Add(const std::string& bytes) { AddStored(std::as_bytes(std::span(bytes))); }

  void Add(const Payload& payload) {
    if (payload.is_stored()) return AddStored(payload.stored_bytes());
    const size_t row_size = payload.row_size();
    const size_t rows = payload.byte_size() / row_size;
    const size_t step = std::max<size_t>(kBatchSize / row_size / kRowsAtOnce, 1) * kRowsAtOnce;
    for (size_t row = 0; row < rows; row += step) {
      const size_t size = std::min(step, rows - row) * row_size;
      if (batches_.back().deferred_size + size > kBatchSize) batches_.emplace_back();
      batches_.back().blocks.push_back({.size = size, .deferred = &payload, .first_row = row});
      batches_.back().deferred_size += size;
    }
  }

  const std::vector<Batch>& all() const { return batches_; }

 private:
  void AddStored(std::span<const std::byte> bytes) {
    for (size_t at = 0; at < bytes.size(); at += kBatchSize) {
      batches_.back().blocks.push_back({.size = std::min(kBatchSize, bytes.size() - at), .stored = &bytes[at]});
    }
  }

  std::vector<Batch> batches_{1};
};

void Compute(const Batch& batch, std::vector<std::byte>& buffer) {
  if (buffer.size() < batch.deferred_size) buffer.resize(batch.deferred_size);
  std::byte* next = buffer.data();
  for (const Block& block : batch.blocks) {
    if (block.deferred == nullptr) continue;
    block.deferred->ComputeRows(block.first_row, {next, block.size});
    next += block.size;
  }
}

void Send(const Batch& batch, const std::vector<std::byte>& buffer, const BytePlan::Sink& sink) {
  const std::byte* next = buffer.data();
  for (const Block& block : batch.blocks) {
    sink({block.deferred == nullptr ? block.stored : std::exchange(next, next + block.size), block.size});
  }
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

void BytePlan::Stream(const Sink& sink) const {
  Batches planned;
  for (const Part& part : parts_) std::visit([&](const auto& contents) { planned.Add(contents); }, part);
  const std::vector<Batch>& batches = planned.all();

  std::array<std::vector<std::byte>, 2> buffers;
  Compute(batches.front(), buffers.front());
  for (size_t i = 0; i < batches.size(); ++i) {
    std::future<void> next;
    if (i + 1 < batches.size()) next = std::async([&] { Compute(batches[i + 1], buffers[(i + 1) % 2]); });
    Send(batches[i], buffers[i % 2], sink);
    if (next.valid()) next.get();
  }
}

}  // namespace tsonnx::serialize
