#pragma once

#include <string>

#include "lib/ir/refusal.h"
#include "lib/lowering/tensor.h"
#include "lib/target/fault.h"

// What a symbolic may ask of, and tell, the export as a whole.

namespace tsonnx::lowering {

bool TargetHas(Context& context, target::Fault fault);
[[noreturn]] void RefuseForTarget(Context& context, std::string_view what);  // "has no stable sort"
DType DefaultDType(Context& context);
bool RanInEvalMode(Context& context);  // the program was captured just now, from code in eval mode
void Warn(Context& context, std::string reason, std::string hint = "");

// The program raises here, for every input that gets this far. Inside a run-time branch or loop that path vanishes and
// an assumption is recorded; elsewhere the export is refused.
class Raised : public ir::Refusal {
 public:
  using Refusal::Refusal;
};

// Only for what PyTorch itself rejects. What we merely cannot export is ir::Refuse.
template <typename... Parts>
[[noreturn]] void Raise(const Parts&... message) {
  throw Raised({.reason = absl::StrCat(message...)});
}

template <typename... Parts>
void RaiseUnless(bool condition, const Parts&... message) {
  if (!condition) Raise(message...);
}

}  // namespace tsonnx::lowering
