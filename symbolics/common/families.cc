#include "symbolics/common/families.h"

#include "symbolics/common/quantized_wrappers.h"

// The build lists the files in symbolics/ as families.inc.

namespace tsonnx::symbolics {

#define TSONNX_FAMILY(Register) void Register(lowering::Registry& registry);
#include "families.inc"
#undef TSONNX_FAMILY

lowering::Registry BuiltinRegistry() {
  lowering::Registry registry;
#define TSONNX_FAMILY(Register) Register(registry);
#include "families.inc"
#undef TSONNX_FAMILY
  ExtendToQuantized(registry);
  return registry;
}

}  // namespace tsonnx::symbolics
