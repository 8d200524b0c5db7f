#include "lib/aten/aten_bridge.h"

#include <ATen/ATen.h>

#include <memory>
#include <utility>

#include "lib/aten/quiet_aten.h"

namespace tsonnx::aten {

ir::TensorData FromAten(const at::Tensor& tensor) {
  const QuietAten quiet;
  at::Tensor plain = tensor.layout() == at::kStrided ? tensor : tensor.to_dense();
  if (!plain.is_cpu()) plain = plain.cpu();
  if (plain.is_conj() || plain.is_neg()) plain = plain.resolve_conj().resolve_neg();
  plain = plain.contiguous();

  const ir::DType dtype = ir::FromTorchCode(static_cast<int64_t>(plain.scalar_type()));
  std::vector<int64_t> shape = plain.sizes().vec();
  if (ir::IsComplex(dtype)) shape.push_back(2);
  // The storage is held, not the tensor: `parameter.data = other` must not free the bytes.
  const auto owner = std::make_shared<c10::Storage>(plain.storage());
  return {ir::StoredAs(dtype), std::move(shape), {owner, static_cast<const std::byte*>(plain.const_data_ptr())}};
}

at::Tensor ToAten(const ir::TensorData& data) {
  const QuietAten quiet;
  const auto options = at::TensorOptions(ToAten(data.dtype())).device(at::kCPU);
  if (data.numel() == 0) return at::empty(data.shape(), options);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): ATen has no read-only tensors.
  void* bytes = const_cast<std::byte*>(data.bytes().data());
  return at::from_blob(bytes, data.shape(), [data](void* /*bytes*/) {}, options);
}

}  // namespace tsonnx::aten
