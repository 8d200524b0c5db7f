#include "lib/lowering/context.h"

#include "lib/lowering/environment.h"

namespace tsonnx::lowering {

ir::Type Context::Checkpoint::Visible(ir::Type type) const {
  if (!type.shape) return type;
  for (Dim& size : *type.shape) {
    if (!Sees(size)) size = Dim::Unknown();
  }
  return type;
}

ir::Diagnostic Context::Blame(ir::Diagnostic diagnostic) const {
  if (!diagnostic.origin) diagnostic.origin = builder_.origin();
  return diagnostic;
}

void Context::Report(const ir::Refusal& refusal) {
  // Poison must never pass in silence, even if the error behind it was rolled back.
  if (dynamic_cast<const AlreadyReported*>(&refusal) != nullptr && !diagnostics_.errors.empty()) return;
  diagnostics_.errors.push_back(Blame(refusal.diagnostic()));
}

Context::Checkpoint Context::Mark() {
  return {.heap = heap_.NewMark(),
          .serial = builder_.model().last_serial(),
          .graph = &builder_.graph(),
          .nodes = builder_.graph().nodes.size(),
          .sizes = sizes_.size(),
          .conditions = conditions_.size(),
          .errors = diagnostics_.errors.size(),
          .warnings = diagnostics_.warnings.size(),
          .assumptions = diagnostics_.assumptions.size()};
}

Heap::Changes Context::Leave(const Checkpoint& checkpoint) {
  sizes_.Truncate(checkpoint.sizes);
  conditions_.Truncate(checkpoint.conditions);
  return heap_.Undo(checkpoint.heap);
}

void Context::Rollback(const Checkpoint& checkpoint) {
  Leave(checkpoint);
  checkpoint.graph->nodes.resize(checkpoint.nodes);
  diagnostics_.errors.resize(checkpoint.errors);
  diagnostics_.warnings.resize(checkpoint.warnings);
  diagnostics_.assumptions.resize(checkpoint.assumptions);
}

DType DefaultDType(Context& context) { return context.settings().default_dtype; }
bool TargetHas(Context& context, target::Fault fault) { return context.settings().target.Has(fault); }
void RefuseForTarget(Context& context, std::string_view what) { context.settings().target.Refuse(what); }
bool RanInEvalMode(Context& context) { return context.settings().ran_in_eval_mode; }

void Warn(Context& context, std::string reason, std::string hint) {
  context.diagnostics().warnings.push_back(context.Blame({.reason = std::move(reason), .hint = std::move(hint)}));
}

}  // namespace tsonnx::lowering
