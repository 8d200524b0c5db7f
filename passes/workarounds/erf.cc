// Erf(x)  =>  Where(IsNaN(x), x, Erf(x))
//
// ONNX Runtime's Erf turns NaN into 1.

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "passes/common/patterns.h"
#include "passes/common/products.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

// Those in a product x * (1 + erf(c * x)), where x hands on the NaN. Runtimes fuse that into a Gelu.
absl::flat_hash_set<const ir::Node*> ErfsOfGelus(const ir::Model& model) {
  absl::flat_hash_set<const ir::Node*> found;
  const UseCounts uses(model);
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    if (node.op != "Mul") return;
    const std::vector<ir::Value*> factors = Factor(node.output(), uses).factors;
    const auto is_factor = [&](const ir::Value* x) { return std::ranges::count(factors, x) > 0; };
    for (const ir::Value* gate : factors) {
      const ir::Node* erf = ProducedBy(AddedTo(1, gate), "Erf");
      if (erf == nullptr || uses.IsShared(gate) || uses.IsShared(erf->output())) continue;
      const std::vector<ir::Value*> arguments = Factor(erf->input(0), uses).factors;
      if (arguments.size() == 1 && is_factor(arguments.front())) found.insert(erf);
    }
  });
  return found;
}

}  // namespace

void KeepNaNThroughErf(ir::Model& model) {
  if (!AnyNode(model, [](const ir::Node& node) { return node.op == "Erf"; })) return;
  const absl::flat_hash_set<const ir::Node*> harmless = ErfsOfGelus(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (node.op != "Erf" || harmless.contains(&node)) return std::nullopt;
    const Expr x{&builder, node.input(0)};
    return ir::IsFloating(x.dtype()) ? With(Where(Op("IsNaN", {x}), x, Op("Erf", {x}))) : std::nullopt;
  });
}

}  // namespace tsonnx::passes
