#include "symbolics/common/view_rules.h"

#include <utility>

#include "lib/lowering/references.h"

namespace tsonnx::symbolics {

void AddViewAndCopy(Registry& registry, Keys views, Keys copies, const Symbolic& symbolic, ViewRules rules) {
  registry.Add(views, symbolic).AsView(std::move(rules));
  registry.Add(copies, symbolic).MovingData({"self", "a"}).WithContiguousResult();
}

ViewRules OrderKeepingRules() {
  return {
      .write_back = [](Call& call, const Tensor& updated, size_t) -> std::optional<Tensor> {
        const Tensor& self = call.value(0).as<Tensor>();
        if (self.has_rank()) return Reshape(updated, self.shape());
        return Emit("Reshape", {updated, ShapeOf(self)}, {{"allowzero", 1}});
      },
      .layout = [](Call& call, const Layout& layout, const Tensor& view, size_t) -> std::optional<Layout> {
        std::optional<Dims> strides = StridesAfterReshape(call.value(0).as<Tensor>().shape(), layout, view.shape());
        if (!strides) return std::nullopt;
        return Layout{.strides = *std::move(strides), .offset = layout.offset};
      },
  };
}

std::optional<Dims> StridesAfterReshape(const Dims& shape, const Layout& layout, const Dims& new_shape) {
  if (shape == new_shape) return layout.strides;
  if (Provably(IsContiguous(shape, layout)) || ir::Product(shape) == 0) return ir::ContiguousStrides(new_shape);

  // From the last axis on, each run of axes that is dense in memory must become a run of whole new axes.
  Dims strides(new_shape.size());
  int64_t unplaced = std::ssize(new_shape);
  for (int64_t end = std::ssize(shape); end > 0;) {
    while (end > 1 && shape[end - 1] == 1) --end;
    const Dim step = layout.strides[end - 1];
    Dim run = shape[--end];
    while (end > 0 && (shape[end - 1] == 1 || layout.strides[end - 1] == run * step)) run *= shape[--end];
    Dim placed = 1;
    while (unplaced > 0 && (placed != run || new_shape[unplaced - 1] == 1)) {
      strides[--unplaced] = placed * step;
      placed *= new_shape[unplaced];
    }
    if (placed != run) return std::nullopt;
  }
  if (unplaced > 0) return std::nullopt;
  return strides;
}

}  // namespace tsonnx::symbolics
