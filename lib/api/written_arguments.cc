#include "lib/api/written_arguments.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "lib/lowering/context.h"
#include "lib/lowering/dispatch.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/overlap.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::api {
namespace {

using lowering::Context;
using lowering::Tensor;
using lowering::Value;
using lowering::Values;

struct Target {
  std::string name;
  Value reference;
};

void CollectTargets(Context& context, const std::string& name, const Value& argument, std::vector<Target>& targets) {
  if (argument.is<lowering::None>()) return;
  const Value& contents = Contents(context, argument);
  if (const auto* list = contents.get_if<lowering::List>()) {
    for (const Value& item : list->items) CollectTargets(context, name, item, targets);
    return;
  }
  ir::Require(contents.is<lowering::ViewPtr>(), "it writes to `", name, "`, which is ", contents.kind_name());
  targets.push_back({name, argument});
}

void Write(Context& context, const Target& target, const Value& result) {
  const lowering::ViewPtr view = ViewOf(context, target.reference);
  ir::Require(!MayOverlapItself(*view), "it writes to `", target.name, "`, whose elements may share memory");
  const Tensor old = ReadView(context, *view, /*counts_as_read=*/false);
  const Tensor elements = Resolve(context, result).as<Tensor>();
  ir::Require(elements.dtype() == old.dtype(), "its custom symbolic gave ", elements.dtype(), " for `", target.name,
              "`, which is ", old.dtype());
  WriteView(context, *view, old.has_rank() ? AssumeShape(elements, old.shape()) : elements);
}

void Abandon(Context& context, const Target& target) {
  const lowering::CellId storage = ViewOf(context, target.reference)->storage;
  const ir::Diagnostic cause = context.Blame(
      {.reason = absl::StrCat("it writes to `", target.name, "`, but its custom symbolic does not say what"),
       .hint = "return the new value of each written argument after the results (docs/custom-operators.md)"});
  PoisonDoubtfulAliases(context, storage);
  context.heap().Write(storage, lowering::Poison{std::make_shared<const ir::Diagnostic>(cause)});
}

Value CallAndWrite(const lowering::Registration& functional, const ReturnedArguments& returned, lowering::Call& call) {
  lowering::Schema schema = call.schema();
  schema.functional = nullptr;
  schema.returns_alias = false;
  Values arguments;
  std::vector<Target> targets;
  for (size_t i = 0; i < schema.arguments.size(); ++i) {
    arguments.push_back(call.value(i));
    const bool is_written = std::exchange(schema.arguments[i].is_written, false);
    if (is_written && std::ranges::count(returned, std::optional(i)) == 0) {
      CollectTargets(call, schema.arguments[i].name, arguments[i], targets);
    }
  }

  Values results = Dispatch(call, functional, schema, arguments, std::nullopt).as<lowering::Tuple>().items;
  const size_t count = returned.size();
  ir::Require(results.size() == count || results.size() == count + targets.size(), "its custom symbolic gave ",
              results.size(), " values, not ", count, " results and ", targets.size(), " written tensors");
  for (size_t i = 0; i < count; ++i) {
    if (!returned[i]) continue;
    Write(call, {schema.arguments[*returned[i]].name, arguments[*returned[i]]}, results[i]);
    results[i] = arguments[*returned[i]];
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    if (results.size() == count) {
      Abandon(call, targets[i]);
    } else {
      Write(call, targets[i], results[count + i]);
    }
  }
  results.resize(count);
  return count == 1 ? results.front() : Value(lowering::Tuple{std::move(results)});
}

}  // namespace

lowering::Symbolic WritingArguments(lowering::Symbolic symbolic, ReturnedArguments returned) {
  return std::bind_front(CallAndWrite, lowering::Registration{.symbolic = std::move(symbolic)}, std::move(returned));
}

}  // namespace tsonnx::api
