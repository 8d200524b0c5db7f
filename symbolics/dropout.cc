#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics {
namespace {

// Whether PyTorch would drop elements.
Truth Drops(Call& call) {
  const Scalar train = call.scalar("train", true);
  const Scalar probability = call.scalar("p");
  if (train.Is(0) || probability.Is(0)) return Truth::kNo;
  return train.known() && probability.known() ? Truth::kYes : Truth::kUnknown;
}

Tensor Dropout(Call& call) {
  if (Possibly(Drops(call))) WarnOfDropout(call);
  return TensorAt(call, 0);
}

Value NativeDropout(Call& call) {
  const Tensor kept = Dropout(call);
  return Tuple{{kept, Full(call, kept.shape(), true, kBool)}};
}

}  // namespace

void RegisterDropout(Registry& registry) {
  registry
      .Add({"aten::dropout", "aten::feature_dropout", "aten::alpha_dropout", "aten::feature_alpha_dropout"}, Dropout)
      .AsView({.write_back = [](Call&, const Tensor& updated, size_t) { return updated; },
               .layout = [](Call&, const Layout& layout, const Tensor&, size_t) { return layout; },
               .aliases = [](Call& call, const std::optional<Layout>&) { return !Drops(call); }});
  registry.Add("aten::native_dropout", NativeDropout);
}

}  // namespace tsonnx::symbolics
