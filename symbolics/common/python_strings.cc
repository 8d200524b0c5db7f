#include "symbolics/common/python_strings.h"

#include <memory>
#include <utility>

#include "lib/lowering/context.h"

namespace tsonnx::symbolics::python {

void AddStringOperator(Registry& registry, Keys keys, Symbolic symbolic) {
  const auto deferring = [symbolic = std::move(symbolic)](Call& call) -> Value {
    Poison poison;
    try {
      return symbolic(call);
    } catch (const Raised&) {
      throw;
    } catch (const AlreadyReported&) {
      poison.cause = nullptr;
    } catch (const ir::Refusal& refusal) {
      poison.cause = std::make_shared<const ir::Diagnostic>(call.context().Blame(refusal.diagnostic()));
    }
    for (const Schema::Argument& argument : call.schema().arguments) call.ignore({argument.name});
    return poison;
  };
  registry.Add(keys, deferring).OnHeap();
}

}  // namespace tsonnx::symbolics::python
