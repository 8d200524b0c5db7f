#include "symbolics/common/training.h"

#include <memory>

namespace tsonnx::symbolics {

void NoteTrainingMode(Context& context) {
  if (!RanInEvalMode(context)) return;
  Warn(context, "this operator is called in training mode, so that is how the file runs it",
       "if that is not meant, call eval() on its module, or pass training=self.training");
}

Tensor KeptByDropout(Context& context, const Dims& shape, const Scalar& probability) {
  const double known = probability.known().value_or(0);
  RaiseUnless(known >= 0 && known <= 1, "the probability of a dropout must lie between 0 and 1");
  NoteTrainingMode(context);
  const Tensor uniform = Emit("RandomUniformLike", {Full(context, shape, 0, kFloat32)}, {{"dtype", kFloat32}});
  return !(uniform < probability.ToTensor(context, kFloat32));
}

Tensor ApplyDropout(const Tensor& x, const Tensor& kept, const Scalar& probability) {
  RaiseUnless(ir::IsFloating(x.dtype()), "dropout takes a floating tensor, not ", x.dtype());
  const Tensor scale = Cast(1 / (1 - probability.ToTensor(x.context(), kFloat64)), x.dtype());
  return x * Where(kept, scale, 0);  // a product, so that NaN stays
}

Tensor Dropout(const Tensor& x, const Scalar& probability) {
  if (probability.Is(0)) return x;
  return ApplyDropout(x, KeptByDropout(x.context(), x.shape(), probability), probability);
}

Poison BackwardOnly(std::string_view result) {
  return {std::make_shared<const ir::Diagnostic>(ir::Diagnostic{
      .reason = absl::StrCat("the result `", result, "` serves PyTorch's backward pass and is not exported"),
      .hint = "use only the operator's first result"})};
}

}  // namespace tsonnx::symbolics
