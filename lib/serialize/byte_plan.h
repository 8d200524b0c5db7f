#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lib/serialize/payload.h"

namespace tsonnx::serialize {

// The contents of a file, laid out but not yet in memory.
class BytePlan {
 public:
  using Part = std::variant<std::string, Payload>;
  using Run = std::span<const std::byte>;
  using Sink = std::function<void(uint64_t offset, std::span<const Run>)>;  // takes a few megabytes at a time
  using Progress = std::function<void(uint64_t bytes_done)>;                // called on the calling thread

  void Append(std::string bytes);
  void Append(Payload payload);
  void Append(BytePlan plan);

  uint64_t size() const { return size_; }

  // Hands all bytes to `sink`, in order and on the calling thread.
  void Stream(const Sink& sink, const Progress& progress = nullptr) const;
  // The same in any order, while a second thread hands a share of them to `second_sink`.
  void Scatter(const Sink& sink, const Sink& second_sink, const Progress& progress) const;

 private:
  std::vector<Part> parts_;
  uint64_t size_ = 0;
};

}  // namespace tsonnx::serialize
