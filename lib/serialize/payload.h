#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "lib/ir/graph.h"

namespace tsonnx::serialize {

// The elements of an initializer: a tensor as it lies in memory, or a deferred weight that is computed from one.
class Payload {
 public:
  explicit Payload(ir::TensorData stored) : source_(std::move(stored)), shape_(source_.shape()) {}
  explicit Payload(const ir::Node& deferred);

  ir::DType dtype() const { return source_.dtype(); }
  const ir::Ints& shape() const { return shape_; }
  size_t byte_size() const { return source_.byte_size(); }

  bool is_stored() const { return !transposed_ && !factors_; }
  std::span<const std::byte> stored_bytes() const { return source_.bytes(); }

  // A deferred weight is computed by rows: its slices along the first axis.
  size_t row_size() const { return byte_size() / static_cast<size_t>(shape_.front()); }
  void ComputeRows(size_t first, std::span<std::byte> rows) const;

 private:
  ir::TensorData source_;
  ir::Ints shape_;
  bool transposed_ = false;
  std::optional<ir::TensorData> factors_;
};

}  // namespace tsonnx::serialize
