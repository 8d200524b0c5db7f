#pragma once

// What every file of symbolics starts from.

#include "lib/lowering/call.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/promotion.h"
#include "lib/lowering/registry.h"

namespace tsonnx::symbolics {

using target::Fault;
using namespace lowering;
using enum ir::DType;
using ir::Possibly, ir::Provably, ir::Truth;
using ir::Refuse, ir::RefuseWithHint, ir::Require;

using Keys = std::initializer_list<std::string_view>;  // of operators, as the registry takes them

}  // namespace tsonnx::symbolics
