#include "tests/harness/coverage.h"

#include <set>

#include "symbolics/builtin/families.h"

namespace tsonnx::testing {
namespace {

std::set<const lowering::Registration*>& Reached() {
  static std::set<const lowering::Registration*> reached;
  return reached;
}

}  // namespace

const lowering::Registry& TestedRegistry() { return *symbolics::BuiltinRegistry(); }

void MarkReached(const lowering::Registration& registration) { Reached().insert(&registration); }
bool WasReached(const lowering::Registration& registration) { return Reached().contains(&registration); }

}  // namespace tsonnx::testing
