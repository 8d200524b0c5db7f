// Describing and widening forms. Taking them apart and together again is in leaves.cc.

#include "lib/lowering/control/form.h"

#include <algorithm>
#include <numeric>

#include "lib/lowering/containers.h"
#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/objects.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

using Kind = Form::Kind;

constexpr size_t kMostRanks = 3;
constexpr int kMaxDepth = 64;  // also ends the description of an object that holds itself

Form Conflict(Context& context, std::string reason) {
  ir::Diagnostic cause{.reason = std::move(reason),
                       .hint = "make all paths agree, or make the condition or the trip count static"};
  return {.kind = Kind::kPoison,
          .sample = Poison{std::make_shared<const ir::Diagnostic>(context.Blame(std::move(cause)))}};
}

class Describer {
 public:
  Describer(Context& context, const Context::Checkpoint& outside) : context_(context), outside_(outside) {}

  Form operator()(const Value& value, int depth) {
    if (depth > kMaxDepth) return Conflict(context_, "a value is nested too deeply to cross run-time control flow");
    Form form;
    try {
      form = value.is<Ref>() ? OfReference(value.as<Ref>(), depth) : OfPlain(value, depth);
    } catch (const AlreadyReported&) {
      form = {.kind = Kind::kPoison, .sample = Poison{}};
    } catch (const ir::Refusal& refusal) {
      form = {.kind = Kind::kPoison,
              .sample = Poison{std::make_shared<const ir::Diagnostic>(context_.Blame(refusal.diagnostic()))}};
    }
    form.exact = IsVisible(value) ? std::optional(value) : std::nullopt;
    return form;
  }

 private:
  bool IsVisible(const Value& value) const {
    if (const auto* ref = value.get_if<Ref>()) return context_.heap().Predates(ref->cell, outside_.heap);
    if (const auto* tensor = value.get_if<Tensor>()) return outside_.Sees(*tensor->value());
    if (const auto* sequence = value.get_if<Sequence>()) return outside_.Sees(*sequence->items.value());
    if (const auto* number = value.get_if<Scalar>()) {
      if (number->is_int()) return outside_.Sees(number->ToDim());
      return number->run_time() == nullptr || outside_.Sees(*number->run_time()->value());
    }
    if (value.is<Record>()) return std::ranges::all_of(*value.children(), [&](const Value& v) { return IsFrozen(v); });
    return value.is<None>() || value.is<std::string>() || value.is<Device>() || value.is<ViewPtr>() ||
           value.is<ObjectPtr>();
  }

  bool IsFrozen(const Value& field) const {
    if (field.children() == nullptr) return IsVisible(field);
    return std::ranges::all_of(*field.children(), [&](const Value& item) { return IsFrozen(item); });
  }

  ir::Type Visible(ir::Type type) const {
    type.sequence = false;
    return outside_.Visible(std::move(type));
  }

  Form OfReference(const Ref& ref, int depth) {
    Form form;
    CellId cell = ref.cell;
    if (ref.kind == Ref::Kind::kTensor) {
      const ViewPtr view = ViewOf(context_, ref);
      form = OfPlain(ReadView(context_, *view), depth);
      form.contiguous = view->contiguous && !view->step;
      cell = view->storage;
    } else if (ref.kind == Ref::Kind::kObject) {
      form = OfObject(Contents(context_, ref).as<ObjectPtr>(), depth);
    } else {
      form = OfPlain(Contents(context_, ref), depth);
      form.item_memories = MemoriesIn(context_, ref);
    }
    form.on_heap = true;
    form.cells = {cell};
    return form;
  }

  Form OfObject(const ObjectPtr& object, int depth) {
    if (object->inherited) return Conflict(context_, "which module or object this is depends on run-time values");
    Form form{.kind = Kind::kAggregate, .sample = object};
    for (const auto& [name, slot] : object->slots)
      form.children.push_back((*this)(context_.heap().Read(slot), depth + 1));
    return form;
  }

  // The form of the items that a column, or a whole table of them, holds.
  Form OfItems(const Value& columns) {
    if (const auto* column = columns.get_if<Sequence>()) {
      if (column->of_numbers) return {.kind = Kind::kNumber, .type = ir::Type::Tensor(column->items.dtype(), Dims{})};
      return {.kind = Kind::kTensor, .sample = column->items, .type = Visible(column->items.value()->type)};
    }
    if (columns.children() == nullptr) return {.kind = Kind::kOpaque, .sample = columns, .exact = columns};
    Form form{.kind = Kind::kAggregate, .sample = columns};
    for (const Value& column : *columns.children()) form.children.push_back(OfItems(column));
    return form;
  }

  Form OfPlain(const Value& value, int depth) {
    Form form{.kind = Kind::kOpaque, .sample = value};
    if (value.is<Uninitialized>()) {
      form.kind = Kind::kAnything;
    } else if (value.is<Poison>()) {
      form.kind = Kind::kPoison;
    } else if (const auto* tensor = value.get_if<Tensor>()) {
      const Quantization* quantization = tensor->quantization();
      ir::Require(quantization == nullptr || (IsVisible(quantization->scale) && IsVisible(quantization->zero_point)),
                  "a quantized tensor cannot leave the branch or loop that computes its scale");
      form.kind = Kind::kTensor;
      form.type = Visible(tensor->value()->type);
      for (const ir::Type& type : RankCasesOf(context_, *tensor->value())) form.ranks.push_back(Visible(type));
    } else if (const auto* number = value.get_if<Scalar>()) {
      form.kind = Kind::kNumber;
      form.type = ir::Type::Tensor(ir::StoredAs(number->dtype()), number->is_complex() ? Dims{2} : Dims{});
      form.non_negative = number->is_int() && number->ToDim().bounds().lower >= 0;
    } else if (value.is<Sequence>() || value.is<Table>()) {
      form.kind = Kind::kRunTimeList;
      form.children = {OfItems(value.is<Table>() ? *value.as<Table>().columns : value)};
    } else if (const auto* optional = value.get_if<Optional>()) {
      form.kind = Kind::kOptional;
      form.children = {(*this)(*optional->payload, depth + 1)};
    } else if (value.is<Record>()) {
      ir::Require(IsVisible(value), "packed weights cannot leave the branch or loop that makes them");
    } else if (const Values* items = value.children()) {
      form.kind = Kind::kAggregate;
      for (const Value& item : *items) form.children.push_back((*this)(item, depth + 1));
    }
    return form;
  }

  Context& context_;
  const Context::Checkpoint& outside_;
};

bool IsNone(const Form& form) { return form.kind == Kind::kOpaque && form.sample.is<None>(); }
bool IsList(const Form& form) { return form.kind == Kind::kRunTimeList || form.sample.is<List>(); }

// For a value that some path leaves unset. Its filler has size 0 wherever the size is not a constant.
bool AllowFiller(Form& form) {
  bool widened = false;
  form.ranks.clear();
  if (form.type.shape) {
    for (Dim& size : *form.type.shape) {
      if (size.known() || size.is_unknown()) continue;
      size = Dim::Unknown();
      widened = true;
    }
  }
  if (form.kind != Kind::kRunTimeList) {
    for (Form& child : form.children) widened |= AllowFiller(child);
  }
  return widened && !form.exact;
}

// Turns the form of one item of a list into a form for a column of them. Says whether it has a column at all.
bool MakeColumns(Context& context, Form& item) {
  item.on_heap = false;
  item.non_negative = false;
  if (item.kind == Kind::kOpaque || item.kind == Kind::kAnything) return false;
  item.exact.reset();
  if (item.kind == Kind::kNumber) return item.type.shape->empty();
  if (item.kind == Kind::kTensor && item.sample.as<Tensor>().is_plain()) return true;
  bool has_column = false;
  if (item.kind == Kind::kAggregate && !item.sample.is<ObjectPtr>()) {
    for (Form& child : item.children) {
      has_column |= MakeColumns(context, child);
      if (child.kind != Kind::kPoison) continue;
      item = Form(child);
      return false;
    }
  } else if (item.kind != Kind::kPoison) {
    item = Conflict(context, "a list of run-time length can hold only numbers, real tensors, and containers of those");
  }
  return has_column;
}

int64_t Unknowns(const ir::Type& type) {
  return type.shape ? std::ranges::count_if(*type.shape, &Dim::is_unknown) : INT64_MAX;
}

// It changes whenever the cases are widened. They count only once the type says less than they do.
int64_t Generality(const Form& form) {
  if (form.type.shape) return 0;
  const std::vector<ir::Type>& ranks = form.ranks;
  return std::transform_reduce(ranks.begin(), ranks.end(), std::ssize(ranks), std::plus(), Unknowns);
}

bool WidenTensor(Context& context, Form& form, const Form& other) {
  const Tensor& a = form.sample.as<Tensor>();
  const Tensor& b = other.sample.as<Tensor>();
  if (a.dtype() != b.dtype() ||
      (a.quantization() != nullptr && !Identical(Tensor::Quantized(a, *b.quantization()), a))) {
    form = Conflict(context, absl::StrCat("a tensor is ", a.dtype(), " on one path and ", b.dtype(),
                                          a.dtype() == b.dtype() ? " with another scale" : "", " on another"));
    return true;
  }
  const auto before = std::tuple(Unknowns(form.type), Generality(form), form.contiguous);
  form.type = Unite(form.type, other.type);
  form.contiguous &= other.contiguous;
  if (!form.ranks.empty()) {
    for (const ir::Type& type : other.ranks) AddRankCase(form.ranks, type);
    if (other.ranks.empty() || form.ranks.size() > kMostRanks) form.ranks.clear();
  }
  return before != std::tuple(Unknowns(form.type), Generality(form), form.contiguous);
}

bool WidenToRunTimeList(Context& context, Form& form, const Form& other) {
  bool widened = form.kind != Kind::kRunTimeList;
  Form item;
  for (const Form* list : {static_cast<const Form*>(&form), &other}) {
    for (Form next : list->children) {
      MakeColumns(context, next);
      if (item.kind == Kind::kAnything) {
        item = std::move(next);
      } else {
        widened |= Widen(context, item, next);
      }
    }
  }
  if (!MakeColumns(context, item)) {
    form =
        item.kind == Kind::kPoison ? item : Conflict(context, "a list of run-time length must hold numbers or tensors");
    return true;
  }
  form.kind = Kind::kRunTimeList;
  form.children = {std::move(item)};
  return widened;
}

bool WidenToOptional(Context& context, Form& form, const Form& other) {
  const bool widened = form.kind != Kind::kOptional;
  if (widened) {
    Form payload = IsNone(form) ? Form{} : std::move(form);
    form = {.kind = Kind::kOptional, .children = {std::move(payload)}};
  }
  Form& payload = form.children.front();
  const bool payload_widened =
      !IsNone(other) && Widen(context, payload, other.kind == Kind::kOptional ? other.children.front() : other);
  return AllowFiller(payload) || payload_widened || widened;
}

bool HaveSameItems(const Form& a, const Form& b) {
  if (a.kind != Kind::kAggregate || b.kind != Kind::kAggregate || a.children.size() != b.children.size()) return false;
  if (a.sample.is<ObjectPtr>() && b.sample.is<ObjectPtr>()) {
    const Object& x = *a.sample.as<ObjectPtr>();
    const Object& y = *b.sample.as<ObjectPtr>();
    return x.type == y.type;
  }
  if (a.sample.kind_name() != b.sample.kind_name()) return false;
  return !a.sample.is<Dict>() || Identical(List{a.sample.as<Dict>().keys}, List{b.sample.as<Dict>().keys});
}

bool WidenStructure(Context& context, Form& form, const Form& other) {
  if (form.kind == Kind::kPoison) return false;
  if (other.kind == Kind::kPoison) {
    form = other;
    return true;
  }
  if (form.kind == Kind::kOpaque && Identical(form.sample, other.sample)) return false;
  if (form.kind == Kind::kOptional || other.kind == Kind::kOptional || IsNone(form) || IsNone(other)) {
    return WidenToOptional(context, form, other);
  }
  if (form.kind == Kind::kTensor && other.kind == Kind::kTensor) return WidenTensor(context, form, other);
  if (form.kind == Kind::kNumber && other.kind == Kind::kNumber && form.type.dtype == other.type.dtype &&
      form.type.shape == other.type.shape) {
    return !other.non_negative && std::exchange(form.non_negative, false);
  }
  if (HaveSameItems(form, other)) {
    bool widened = false;
    for (size_t i = 0; i < form.children.size(); ++i) widened |= Widen(context, form.children[i], other.children[i]);
    return widened;
  }
  if (IsList(form) && IsList(other)) return WidenToRunTimeList(context, form, other);
  form = Conflict(context, absl::StrCat(form.sample.kind_name(), " on one path cannot be united with ",
                                        other.sample.kind_name(), " that differs from it on another"));
  return true;
}

void Merge(std::vector<CellId>& into, const std::vector<CellId>& more) {
  into.insert(into.end(), more.begin(), more.end());
  std::ranges::sort(into);
  into.erase(std::ranges::unique(into).begin(), into.end());
}

}  // namespace

Form Describe(Context& context, const Value& value, const Context::Checkpoint& outside) {
  return Describer(context, outside)(value, 0);
}

bool Widen(Context& context, Form& form, const Form& other) {
  if (other.kind == Kind::kAnything) return AllowFiller(form);
  if (form.kind == Kind::kAnything) {
    form = other;
    AllowFiller(form);
    return true;
  }
  const bool was_exact = form.exact.has_value();
  std::optional<Value> exact =
      was_exact && other.exact && Identical(*form.exact, *other.exact) ? form.exact : std::nullopt;
  const bool widened = WidenStructure(context, form, other);
  if (form.kind != Kind::kOptional) {
    Merge(form.cells, other.cells);
    Merge(form.item_memories, other.item_memories);
  }
  form.exact = std::move(exact);
  return !form.exact && (widened || was_exact);
}

void Loosen(Form& form, const Form& like) {
  const bool has_leaves = form.kind != Kind::kAnything && form.kind != Kind::kPoison && form.kind != Kind::kOpaque;
  if (like.exact || !has_leaves || form.kind != like.kind || form.children.size() != like.children.size()) return;
  form.exact.reset();
  form.non_negative &= like.non_negative;
  form.contiguous &= like.contiguous;
  if (form.kind == Kind::kTensor && form.type.shape && like.type.shape &&
      form.type.shape->size() == like.type.shape->size() && form.type.dtype == like.type.dtype &&
      form.sample.as<Tensor>().is_plain()) {
    for (size_t i = 0; i < form.type.shape->size(); ++i) {
      if (like.type.shape->at(i).is_unknown()) form.type.shape->at(i) = Dim::Unknown();
    }
  }
  for (size_t i = 0; i < form.children.size(); ++i) Loosen(form.children[i], like.children[i]);
}

}  // namespace tsonnx::lowering
