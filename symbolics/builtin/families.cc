#include "symbolics/builtin/families.h"

#include "absl/base/no_destructor.h"
#include "symbolics/builtin/quantized_wrappers.h"
#include "symbolics/builtin/sparse.h"

// The build lists the files in the folders by subject as families.inc.

namespace tsonnx::symbolics {

#define TSONNX_FAMILY(family)                  \
  namespace family {                           \
  void Register(lowering::Registry& registry); \
  }
#include "families.inc"
#undef TSONNX_FAMILY

namespace {

std::shared_ptr<lowering::Registry> NewRegistry() {
  auto registry = std::make_shared<lowering::Registry>();
#define TSONNX_FAMILY(family) family::Register(*registry);
#include "families.inc"
#undef TSONNX_FAMILY
  ExtendToQuantized(*registry);
  ExtendToSparse(*registry);
  return registry;
}

}  // namespace

std::shared_ptr<const lowering::Registry> BuiltinRegistry(const std::function<void(lowering::Registry&)>& extend) {
  if (extend) {
    const std::shared_ptr<lowering::Registry> own = NewRegistry();
    extend(*own);
    return own;
  }
  static const absl::NoDestructor<std::shared_ptr<const lowering::Registry>> kShared(NewRegistry());
  return *kShared;
}

}  // namespace tsonnx::symbolics
