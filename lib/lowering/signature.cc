#include "lib/lowering/signature.h"

namespace tsonnx::lowering {

PathStep StepTo(const Values& keys, size_t index) {
  const std::string* key = index < keys.size() ? keys[index].get_if<std::string>() : nullptr;
  return {.key = key != nullptr ? *key : "", .position = absl::StrCat(index)};
}

}  // namespace tsonnx::lowering
