#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::aten {

// Tensor::set_data() is no operator, but asks this one first, with the tensor and its new data.
inline constexpr std::string_view kAnnouncesSetData = "aten::_has_compatible_shallow_copy_type";

bool MayWriteTo(const c10::Argument& parameter);

// While it lives, saves each protected storage just before this thread first writes to it; then puts them all back.
// So a model can run without changing its weights, and without a copy of those that it only reads.
class UndoWrites {
 public:
  UndoWrites();
  ~UndoWrites();
  UndoWrites(const UndoWrites&) = delete;
  UndoWrites& operator=(const UndoWrites&) = delete;

  void Protect(const at::Tensor& tensor);
  bool has_any() const;  // writes to undo

 private:
  struct Entry {
    c10::Storage storage;
    at::Tensor saved;
  };

  static std::unique_ptr<at::ObserverContext> BeforeOperator(const at::RecordFunction& call);
  void Observe(const at::RecordFunction& call, size_t position, const at::Tensor& operand);

  absl::flat_hash_map<const c10::StorageImpl*, Entry> entries_;
  std::vector<std::pair<at::Tensor, at::Tensor>> replaced_;  // by set_data(), with the data that they had
  UndoWrites* outer_;
  at::CallbackHandle callback_;
};

}  // namespace tsonnx::aten
