#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lib/ir/dtype.h"

namespace tsonnx::ir {

// Immutable, contiguous, row-major elements. A copy shares them: a weight is a handle on the module's own storage.
class TensorData {
 public:
  // `bytes` may alias whatever owns the memory (see shared_ptr's aliasing constructor).
  TensorData(DType dtype, std::vector<int64_t> shape, std::shared_ptr<const std::byte> bytes);

  // These convert each value to `dtype`, as a C++ cast would.
  static TensorData FromInts(DType dtype, std::vector<int64_t> shape, std::span<const int64_t> values);
  static TensorData FromDoubles(DType dtype, std::vector<int64_t> shape, std::span<const double> values);

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t numel() const;
  size_t byte_size() const { return static_cast<size_t>(numel()) * ByteSize(dtype_); }
  std::span<const std::byte> bytes() const { return {bytes_.get(), byte_size()}; }

  int64_t IntAt(int64_t index) const;
  double DoubleAt(int64_t index) const;
  std::vector<int64_t> ToInts() const;
  std::vector<double> ToDoubles() const;
  TensorData Reshaped(std::vector<int64_t> shape) const { return {dtype_, std::move(shape), bytes_}; }

  // Same dtype, shape and bytes.
  friend bool operator==(const TensorData& a, const TensorData& b);
  size_t Hash() const;

  template <typename H>
  friend H AbslHashValue(H state, const TensorData& data) {
    return H::combine(std::move(state), data.Hash());
  }

 private:
  DType dtype_;
  std::vector<int64_t> shape_;
  std::shared_ptr<const std::byte> bytes_;
};

}  // namespace tsonnx::ir
