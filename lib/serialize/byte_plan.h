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
  using Sink = std::function<void(std::span<const std::byte>)>;

  void Append(std::string bytes);
  void Append(Payload payload);
  void Append(BytePlan plan);

  uint64_t size() const { return size_; }

  // Hands all bytes to `sink` in order, a few megabytes at most at a time and on the calling thread. Meanwhile a second
  // thread computes the deferred weights that come next.
  void Stream(const Sink& sink) const;

 private:
  std::vector<Part> parts_;
  uint64_t size_ = 0;
};

}  // namespace tsonnx::serialize
