#include "symbolics/common/training.h"

#include <memory>

namespace tsonnx::symbolics {

void WarnOfDropout(Context& context) {
  Warn(context, "this dropout was traced or written in training mode; it is exported as in eval mode and drops nothing",
       "call model.eval() before tracing, and pass training=self.training to functional dropout");
}

Poison BackwardOnly(std::string_view result) {
  return {std::make_shared<const ir::Diagnostic>(ir::Diagnostic{
      .reason = absl::StrCat("the result `", result, "` serves PyTorch's backward pass and is not exported"),
      .hint = "use only the operator's first result"})};
}

}  // namespace tsonnx::symbolics
