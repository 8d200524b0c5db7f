#include "lib/capture/baked.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "lib/lowering/context.h"

namespace tsonnx::capture {
namespace {

enum class Dependence : uint8_t { kNone, kSizes, kData };

// One that PyTorch takes for the code, as on a layout. It seldom changes a result, so it is at worst a warning.
constexpr const char* kMinorBranch = "minor branch";

bool IsBranch(const std::string& how) { return how == "bool" || how == kMinorBranch; }

// Whether the sizes of a value follow from the elements of its producer's inputs.
bool IsSelection(const ir::Value& value) {
  constexpr std::array kSelecting = {"Compress", "NonMaxSuppression", "NonZero", "Unique"};
  return value.producer != nullptr && std::ranges::count(kSelecting, value.producer->op) > 0;
}

Dependence DependenceOf(const ir::Value& value) {
  Dependence found = Dependence::kNone;
  std::vector<const ir::Value*> pending = {&value};
  absl::flat_hash_set<const ir::Value*> seen;
  while (!pending.empty()) {
    const ir::Value* current = pending.back();
    pending.pop_back();
    if (current == nullptr || current->constant || !seen.insert(current).second) continue;
    const ir::Node* node = current->producer;
    if (node == nullptr || ir::IsRandom(*node) || !node->subgraphs.empty()) return Dependence::kData;
    if (node->op == "Shape" || node->op == "Size") {
      found = Dependence::kSizes;
      if (IsSelection(*node->inputs.front())) pending.push_back(node->inputs.front());
    } else {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
  }
  return found;
}

ir::Diagnostic DescribeRead(const std::string& how, Dependence dependence) {
  const std::string subject = dependence == Dependence::kData ? "a tensor's contents" : "a dynamic size";
  if (IsBranch(how)) {
    return {.reason = absl::StrCat("the code branches on ", subject, ", and the trace keeps only the example's branch"),
            .hint = "compile this part with torch.jit.script, or choose with torch.where"};
  }
  if (how == "argument") {
    return {.reason =
                absl::StrCat("the code gives ", subject, " for an argument that tracing fixes at the example's value"),
            .hint = dependence == Dependence::kData
                        ? "compile this part with torch.jit.script"
                        : "compile this part with torch.jit.script, or make the axis static"};
  }
  return {
      .reason = absl::StrCat("the code reads ", subject, " with ", how, "(), which fixes it at the example's value"),
      .hint = dependence == Dependence::kData
                  ? "keep it a tensor, or compile this part with torch.jit.script"
                  : "use x.size(i) as it is, compile this part with torch.jit.script, or make the axis static"};
}

lowering::Value Judge(bool allow, const OnSizeBranch& on_size_branch, lowering::Call& call) {
  const std::string& how = call.string("how");
  const bool in_library = call.flag("in_library");
  const ir::Value& value = *call.tensor("value").value();
  const Dependence dependence = DependenceOf(value);
  if (dependence == Dependence::kNone) return {};

  ir::Diagnostic diagnostic = call.context().Blame(DescribeRead(how, dependence));
  ir::Origin origin = *diagnostic.origin;
  origin.op.clear();
  diagnostic.origin = std::make_shared<const ir::Origin>(std::move(origin));

  lowering::Diagnostics& diagnostics = call.context().diagnostics();
  if (IsBranch(how) && dependence == Dependence::kSizes) {
    if (on_size_branch) on_size_branch(value, std::move(diagnostic), in_library);
  } else if (in_library || allow || how == kMinorBranch) {
    diagnostics.warnings.push_back(std::move(diagnostic));
  } else {
    diagnostic.hint += "; if it is the same for all your inputs, set allow_baked";
    diagnostics.errors.push_back(std::move(diagnostic));
  }
  return {};
}

}  // namespace

void RegisterBakedValues(lowering::Registry& registry, bool allow, OnSizeBranch on_size_branch) {
  registry.Add(kBakedOp, std::bind_front(Judge, allow, std::move(on_size_branch))).TakingComplex().TakingQuantized();
}

}  // namespace tsonnx::capture
