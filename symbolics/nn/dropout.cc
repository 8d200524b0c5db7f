#include <algorithm>
#include <functional>
#include <string>

#include "lib/lowering/references.h"
#include "lib/lowering/views.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics::dropout {
namespace {

// Whether PyTorch would drop elements.
Truth Drops(Call& call) {
  const Scalar train = call.scalar("train", true);
  const Scalar probability = call.scalar("p");
  if (train.Is(0) || probability.Is(0)) return Truth::kNo;
  return train.known() && probability.known() ? Truth::kYes : Truth::kUnknown;
}

// The self-normalising form: what is dropped takes SELU's lowest value, and mean and variance are then restored.
Tensor ApplyAlphaDropout(const Tensor& x, const Tensor& kept, const Scalar& probability) {
  constexpr double kSaturation = 1.7580993408473766;
  const Tensor p = probability.ToTensor(x.context(), kFloat64);
  const Tensor gain = Where(p < 1, 1 / Sqrt((p * (kSaturation * kSaturation) + 1) * (1 - p)), 0);
  const auto choose = [&](const Tensor& if_kept, const Tensor& otherwise) {
    return Where(kept, Cast(if_kept, x.dtype()), Cast(otherwise, x.dtype()));
  };
  return x * choose(gain, ScalarLike(gain, 0)) + choose(gain * p * kSaturation, gain * (p - 1) * kSaturation);
}

// One of PyTorch's dropouts.
struct Variant {
  Tensor Drop(const Tensor& x, const Scalar& probability) const {
    Dims shape = x.shape();
    if (whole_channels) {
      RaiseUnless(x.rank() >= 2, "feature dropout requires at least 2 dimensions");
      std::fill(shape.begin() + 2, shape.end(), 1);
    }
    const Tensor kept = KeptByDropout(x.context(), shape, probability);
    return is_alpha ? ApplyAlphaDropout(x, kept, probability) : ApplyDropout(x, kept, probability);
  }

  bool whole_channels = false;
  bool is_alpha = false;
};

Value OutOfPlace(const Variant& variant, Call& call) {
  const Tensor x = TensorAt(call, 0);
  return Possibly(Drops(call)) ? variant.Drop(x, call.scalar("p")) : x;
}

// On the heap, so that one which drops nothing does not count as a write.
Value InPlace(const Variant& variant, Call& call) {
  const Value self = call.value("self");
  if (!Possibly(Drops(call)) || !call.flag("train")) return self;
  const Tensor x = Resolve(call, self).as<Tensor>();
  WriteView(call, *ViewOf(call, self), variant.Drop(x, call.scalar("p")));
  return self;
}

Value NativeDropout(Call& call) {
  const Tensor x = TensorAt(call, 0);
  if (!Possibly(Drops(call))) return Tuple{{x, Full(call, x.shape(), true, kBool)}};
  const Tensor kept = KeptByDropout(call, x.shape(), call.scalar("p"));
  return Tuple{{ApplyDropout(x, kept, call.scalar("p")), kept}};
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](const std::string& key, const Variant& variant) {
    registry.Add(key, std::bind_front(OutOfPlace, variant))
        .AsView({.write_back = [](Call&, const Tensor& updated, size_t) { return updated; },
                 .layout = [](Call&, const Layout& layout, const Tensor&, size_t) { return layout; },
                 .aliases = [](Call& call, const std::optional<Layout>&) { return !Drops(call); }});
    registry.Add(key + "_", std::bind_front(InPlace, variant)).OnHeap();
  };
  add("aten::dropout", {});
  add("aten::feature_dropout", {.whole_channels = true});
  add("aten::alpha_dropout", {.is_alpha = true});
  add("aten::feature_alpha_dropout", {.whole_channels = true, .is_alpha = true});
  registry.Add("aten::native_dropout", NativeDropout);
}

}  // namespace tsonnx::symbolics::dropout
