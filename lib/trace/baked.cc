#include "lib/trace/baked.h"

#include "absl/container/flat_hash_set.h"
#include "lib/lowering/context.h"

namespace tsonnx::trace {
namespace {

bool CanDiffer(const ir::Value& value) {
  std::vector<const ir::Value*> pending = {&value};
  absl::flat_hash_set<const ir::Value*> seen;
  while (!pending.empty()) {
    const ir::Value* current = pending.back();
    pending.pop_back();
    if (current == nullptr || current->constant || !seen.insert(current).second) continue;
    const ir::Node* node = current->producer;
    if (node == nullptr || ir::IsRandom(*node) || !node->subgraphs.empty()) return true;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return false;
}

lowering::Value Judge(bool allow, lowering::Call& call) {
  if (!CanDiffer(*call.tensor("value").value())) return {};
  ir::Origin origin = *call.context().builder().origin();
  origin.op.clear();
  lowering::Diagnostics& diagnostics = call.context().diagnostics();
  (allow ? diagnostics.warnings : diagnostics.errors)
      .push_back(
          {"the code reads a tensor's contents with item(), which fixes it at the example's value",
           allow ? "keep it a tensor" : "keep it a tensor; if it is the same for all your inputs, set allow_baked",
           std::make_shared<const ir::Origin>(std::move(origin))});
  return {};
}

}  // namespace

void RegisterBakedValues(lowering::Registry& registry, bool allow) {
  registry.Add(kBakedOp, std::bind_front(Judge, allow)).TakingComplex().TakingQuantized();
}

}  // namespace tsonnx::trace
