#include "symbolics/common/families.h"

#include "symbolics/common/quantized_wrappers.h"
#include "symbolics/common/sparse.h"

// The build lists the files in the other folders of symbolics/ as families.inc.

namespace tsonnx::symbolics {

#define TSONNX_FAMILY(family)                  \
  namespace family {                           \
  void Register(lowering::Registry& registry); \
  }
#include "families.inc"
#undef TSONNX_FAMILY

lowering::Registry BuiltinRegistry() {
  lowering::Registry registry;
#define TSONNX_FAMILY(family) family::Register(registry);
#include "families.inc"
#undef TSONNX_FAMILY
  ExtendToQuantized(registry);
  ExtendToSparse(registry);
  return registry;
}

}  // namespace tsonnx::symbolics
