#pragma once

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <optional>

namespace tsonnx::trace {

// Notices a write to one storage that no operator has made. It gives up after a few looks, so that a loop over the
// slices of a large tensor stays linear.
class MemoryWatch {
 public:
  void Remember(const at::Tensor& tensor);  // once an operator has written to it
  void Forget() { digest_.reset(); }
  bool HasChanged(const at::Tensor& tensor);

 private:
  std::optional<size_t> Look(const at::Tensor& tensor);

  std::optional<size_t> digest_;
  int looks_left_ = 8;
};

size_t DigestOfStorage(const at::Tensor& tensor);  // on the CPU

}  // namespace tsonnx::trace
