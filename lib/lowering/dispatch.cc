#include "lib/lowering/dispatch.h"

#include <algorithm>
#include <array>

#include "lib/lowering/assignment.h"
#include "lib/lowering/context.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/invoke.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/overlap.h"
#include "lib/lowering/references.h"
#include "lib/lowering/sparse_tensor.h"
#include "lib/lowering/tables.h"
#include "lib/lowering/torch_codes.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

bool IsTensor(const Value& value) { return value.is<Ref>() && value.as<Ref>().kind == Ref::Kind::kTensor; }

// A flag, or a value that may be None, that is only known at run time. An operator is lowered for both answers.
bool IsUndecided(const Value& value) {
  const auto* number = value.get_if<Scalar>();
  return value.is<Optional>() || (number != nullptr && number->is_bool() && !number->known());
}

// One functional call: references in, references out.
class Application {
 public:
  Application(Context& context, const Registration& registration, const Schema& schema, Values arguments,
              std::optional<int64_t> unpacked_count = std::nullopt)
      : context_(context),
        registration_(registration),
        arguments_(std::move(arguments)),
        call_(Prepare(schema, unpacked_count)) {}

  Value Compute() const { return Invoke(registration_, call_); }

  bool makes_view() const {
    return (registration_.view || call_.schema().returns_alias) && !arguments_.empty() && IsTensor(arguments_.front());
  }

  Value Run() {
    Value result = Compute();
    if (makes_view() && result.is<Tensor>()) return ViewOrCopy(result.as<Tensor>(), 0);
    if (makes_view() && result.children() != nullptr) {
      Values& pieces = *result.children();
      for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = ViewOrCopy(pieces[i].as<Tensor>(), i);
      return Allocate(context_, std::move(result));
    }
    result = Allocate(context_, Fresh(std::move(result)));
    if (registration_.may_alias || registration_.view || call_.schema().returns_alias) {
      MayShareMemory(context_, result, Tuple{arguments_});
      if (SparseTensor::Is(result) || std::ranges::any_of(arguments_, SparseTensor::Is)) {
        for (const CellId memory : MemoriesIn(context_, Tuple{{result, Tuple{arguments_}}}))
          context_.frozen().insert(memory);
      }
    }
    return result;
  }

 private:
  Call Prepare(const Schema& schema, std::optional<int64_t> unpacked_count) {
    if (schema.name == "aten::as_strided") AddressStorage();
    Values resolved;
    for (size_t i = 0; i < arguments_.size(); ++i) resolved.push_back(ResolveArgument(schema, i));
    return {context_, schema, std::move(resolved), {unpacked_count, arguments_}};
  }

  // as_strided(self, size, stride, storage_offset) sees past the view that it is given.
  void AddressStorage() {
    const Value self = std::exchange(arguments_.front(), StorageOf(context_, arguments_.front()));
    if (arguments_.at(3).is<None>()) arguments_[3] = LayoutOf(context_, self)->offset;
  }

  Value ResolveArgument(const Schema& schema, size_t position) {
    const Value& argument = arguments_[position];
    if (!IsTensor(argument)) return Resolve(context_, argument);
    const View& view = *ViewOf(context_, argument);
    const Tensor tensor = ReadView(context_, view, registration_.reads_self || position > 0);
    const auto& operands = registration_.operands;
    const bool is_operand = position < schema.arguments.size() &&
                            std::ranges::find(operands, schema.arguments[position].name) != operands.end();
    return view.is_number && is_operand ? Value(Scalar::Of(tensor)) : tensor;
  }

  bool AllContiguous(const Value& value) const {
    if (IsTensor(value)) return ViewOf(context_, value)->contiguous;
    if (value.is<Ref>() && value.as<Ref>().kind != Ref::Kind::kList) return true;
    const Values* items = Contents(context_, value).children();
    return items == nullptr || std::ranges::all_of(*items, [&](const Value& item) { return AllContiguous(item); });
  }

  bool ResultIsContiguous() const {
    if (const auto position = call_.Position("memory_format")) {
      const Value& format = arguments_[*position];
      if (!format.is<None>() && !Identical(format, kPreserveFormat)) return Identical(format, kContiguousFormat);
    }
    return registration_.contiguous_result ? *registration_.contiguous_result : AllContiguous(Tuple{arguments_});
  }

  // Gives each tensor storage of its own.
  Value Fresh(Value result) {
    if (const auto* tensor = result.get_if<Tensor>()) {
      if (!contiguous_) contiguous_ = ResultIsContiguous();
      const bool has_one_order = tensor->has_rank() && tensor->rank() <= 1 && !makes_view();
      return NewTensor(context_, *tensor, *contiguous_ || has_one_order);
    }
    if (Values* items = result.children(); items != nullptr && !result.is<Record>()) {
      for (Value& item : *items) item = Fresh(std::move(item));
    }
    return result;
  }

  // `contiguous`, `to` and `dropout` give back the very object that they were given, where `view` makes a new one.
  bool MayReturnSelf() const {
    const Schema& schema = call_.schema();
    if (schema.name.starts_with("aten::reshape") || schema.name == "aten::ravel") return false;
    if (schema.name == "aten::cpu" || schema.name == "aten::positive" || schema.name == "aten::real") return true;
    return !schema.returns_alias || (registration_.view && registration_.view->aliases);
  }

  Value ViewOrCopy(const Tensor& result, size_t piece) {
    const Value& self = arguments_.front();
    const View& parent = *ViewOf(context_, self);
    const ViewRules* rules = registration_.view ? &*registration_.view : nullptr;
    const std::optional<Layout> parent_layout = LayoutOf(context_, self);

    const ir::Truth aliases =
        rules != nullptr && rules->aliases ? rules->aliases(call_, parent_layout) : ir::Truth::kYes;
    if (!ir::Provably(aliases)) {
      const Value copy = Fresh(result);
      if (ir::Possibly(aliases)) MayShareMemory(context_, copy, self);
      // An empty tensor counts as contiguous, so it comes back as the same object, which transpose_ would show.
      if (call_.schema().name == "aten::contiguous" && result.has_rank() && ir::Possibly(Equal(result.numel(), 0))) {
        context_.heap().AddDoubt(copy.as<Ref>().cell, self.as<Ref>().cell);
      }
      return copy;
    }
    if (MayReturnSelf() && !parent.is_number && Identical(result, call_.arguments().front())) return self;

    View view{.storage = parent.storage};
    if (parent_layout && rules != nullptr && rules->layout && result.has_rank()) {
      view.layout = rules->layout(call_, *parent_layout, result, piece);
      view.contiguous = ir::Provably(IsContiguous(result.shape(), view.layout));
    }
    const ir::Value* base = ReadView(context_, {.storage = parent.storage}).value();
    view.step =
        Shortest(std::make_shared<const Step>(parent.step, &registration_, call_, piece, base, result, view.layout));
    return NewView(context_, std::move(view));
  }

  Context& context_;
  const Registration& registration_;
  Values arguments_;
  Call call_;
  std::optional<bool> contiguous_;
};

Fit FitOfOut(const Schema& functional) {
  constexpr std::array kRanges = {"aten::arange", "aten::range", "aten::linspace", "aten::logspace"};
  return std::ranges::count(kRanges, functional.name) > 0 ? Fit::kByCount : Fit::kResize;
}

// The arguments of an in-place or out= form, as its functional twin takes them.
Values FunctionalArguments(Context& context, const Schema& schema, const Schema& functional, const Values& arguments,
                           Values& outs) {
  Values given;
  for (size_t i = 0; i < arguments.size(); ++i) (schema.arguments.at(i).is_out ? outs : given).push_back(arguments[i]);
  for (size_t i = 0; i < functional.arguments.size(); ++i) {
    if (i >= given.size()) given.push_back(functional.arguments[i].default_value.value_or(None{}));
    if (functional.arguments[i].name == "dtype" && given[i].is<None>() && outs.size() == 1) {
      given[i] = ir::TorchCode(Resolve(context, outs.front()).as<Tensor>().dtype());
    }
  }
  return given;
}

Value Mutate(Context& context, const Registration& registration, const Schema& schema, const Schema& functional,
             const Values& arguments) {
  Values outs;
  Application application(context, registration, functional,
                          FunctionalArguments(context, schema, functional, arguments, outs));
  if (outs.empty() && application.makes_view()) {
    Rebind(context, arguments.front(), application.Run());
    return arguments.front();
  }
  const bool fills = functional.name == "aten::fill" || functional.name == "aten::zero";
  for (const Value& target : outs.empty() ? Values{arguments.front()} : outs) {
    if (fills || !MayOverlapItself(*ViewOf(context, target))) continue;
    ir::RefuseWithHint(
        "it writes to a view whose elements may share memory, so the result depends on the order of the writes",
        "write to a clone() of the view");
  }
  const Value result = application.Compute();
  if (outs.empty()) {
    const bool resizes = schema.name.starts_with("aten::resize");
    Assign(context, arguments.front(), result.as<Tensor>(), resizes ? Fit::kKeeping : Fit::kExact);
    return arguments.front();
  }
  if (outs.size() == 1) {
    Assign(context, outs.front(), result.as<Tensor>(), FitOfOut(functional));
    return outs.front();
  }
  for (size_t i = 0; i < outs.size(); ++i) {
    Assign(context, outs[i], result.as<Tuple>().items.at(i).as<Tensor>(), Fit::kResize);
  }
  return Tuple{outs};
}

Value DispatchAtKnownRanks(Context& context, const Registration& registration, const Schema& schema,
                           const Values& arguments, std::optional<int64_t> unpacked_count) {
  if (registration.on_heap) {
    const auto run = [&](Values given) {
      return Allocate(context, Invoke(registration, Call(context, schema, std::move(given), {unpacked_count})));
    };
    Call call(context, schema, arguments, {unpacked_count});
    std::optional<Value> result = CallOnTable(call, run);
    return result ? *std::move(result) : run(arguments);
  }
  if (const auto open = std::ranges::find_if(arguments, IsUndecided); open != arguments.end()) {
    const auto with = [&](const Value& value) {
      Values given = arguments;
      given[open - arguments.begin()] = value;
      return Values{Dispatch(context, registration, schema, given, unpacked_count)};
    };
    if (const auto* optional = open->get_if<Optional>()) {
      return Branch(
                 context, optional->present, [&] { return with(*optional->payload); }, [&] { return with(None{}); })
          .front();
    }
    if (schema.takes_tensor) {
      return Branch(context, open->as<Scalar>(), [&] { return with(true); }, [&] { return with(false); }).front();
    }
  }
  const bool is_own = schema.functional == nullptr || std::ranges::count(registration.keys, schema.key()) > 0;
  if (!is_own) return Mutate(context, registration, schema, *schema.functional, arguments);
  if (!schema.arguments.empty() && schema.arguments.front().is_written) {
    return Mutate(context, registration, schema, schema, arguments);
  }
  return Application(context, registration, schema, arguments, unpacked_count).Run();
}

}  // namespace

const Registration* FindSymbolic(const Registry& registry, const Schema& schema) {
  const Registration* own = registry.Find(schema);
  return own == nullptr && schema.functional != nullptr ? registry.Find(*schema.functional) : own;
}

void RefuseUnsupported(const Registry& registry, const Schema* schema) {
  const std::string or_custom = "or register a custom symbolic (docs/custom-operators.md)";
  if (const ir::Diagnostic* declined = schema != nullptr ? registry.FindDeclined(schema->name) : nullptr) {
    ir::RefuseWithHint(declined->reason, absl::StrCat(declined->hint, "; ", or_custom));
  }
  const bool overloaded = schema != nullptr && !schema->overload.empty();
  ir::RefuseWithHint(overloaded ? absl::StrCat("tsonnx does not support this operator as ", schema->key())
                                : "tsonnx does not support this operator",
                     absl::StrCat("compute it outside the model, ", or_custom));
}

void PoisonWrites(Context& context, const Schema& schema, const Values& arguments) {
  for (size_t i = 0; i < std::min(schema.arguments.size(), arguments.size()); ++i) {
    const auto* ref = arguments[i].get_if<Ref>();
    if (schema.arguments[i].is_written && ref != nullptr) context.heap().Write(ref->cell, Poison{});
  }
}

Value Dispatch(Context& context, const Registration& registration, const Schema& schema, const Values& arguments,
               std::optional<int64_t> unpacked_count) {
  const Value* tensor = SplitsSingleOperators(context) ? FindRankCases(context, arguments) : nullptr;
  if (tensor == nullptr) return DispatchAtKnownRanks(context, registration, schema, arguments, unpacked_count);
  return ForEachRank(context, *tensor,
                     [&] { return Values{Dispatch(context, registration, schema, arguments, unpacked_count)}; })
      .front();
}

}  // namespace tsonnx::lowering
