#pragma once

#include "lib/lowering/views.h"

namespace tsonnx::lowering {

// Whether two elements of a view may be one element of its storage, as after expand, unfold or as_strided.
bool MayOverlapItself(const View& view);

}  // namespace tsonnx::lowering
