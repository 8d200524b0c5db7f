#include "lib/ir/type.h"

#include <algorithm>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {

std::string Type::ToString() const {
  std::string text = absl::StrCat(dtype, shape ? ir::ToString(*shape) : "[...]");
  if (sequence) text = absl::StrCat("sequence<", text, ">");
  return optional ? absl::StrCat("optional<", text, ">") : text;
}

bool IsEmpty(const Type& type) { return type.is_tensor() && type.shape && std::ranges::count(*type.shape, Dim(0)) > 0; }

Type Unite(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.sequence != b.sequence || a.optional != b.optional) {
    Refuse("one value cannot be both ", a.ToString(), " and ", b.ToString());
  }
  Type united = a;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    united.shape.reset();
    united.likely_rank = a.declared_rank();
    return united;
  }
  std::ranges::transform(*a.shape, *b.shape, united.shape->begin(),
                         [](const Dim& x, const Dim& y) { return x == y ? x : Dim::Unknown(); });
  return united;
}

}  // namespace tsonnx::ir
