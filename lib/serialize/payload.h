#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "lib/ir/graph.h"

namespace tsonnx::serialize {

// The elements of an initializer: a tensor as it lies in memory, or a deferred weight that is computed from one.
class Payload {
 public:
  explicit Payload(ir::TensorData stored);
  explicit Payload(const ir::Node& deferred);

  ir::DType dtype() const { return dtype_; }
  const ir::Ints& shape() const { return shape_; }
  size_t byte_size() const;

  bool is_stored() const { return stored_.has_value(); }
  std::span<const std::byte> stored_bytes() const { return stored_.value().bytes(); }

  // A deferred weight is computed by rows, on any thread.
  size_t row_size() const { return byte_size() / rows_; }
  void ComputeRows(size_t first, std::span<std::byte> rows) const { compute_(first, rows); }

 private:
  using Compute = std::function<void(size_t first, std::span<std::byte> rows)>;
  using ForOneRow = std::function<void(size_t row, std::span<const std::byte> from, std::span<std::byte> to)>;

  static Compute RowByRow(Payload source, size_t row_size, ForOneRow convert);

  ir::DType dtype_;
  ir::Ints shape_;
  size_t rows_ = 1;
  std::optional<ir::TensorData> stored_;
  Compute compute_;
};

}  // namespace tsonnx::serialize
