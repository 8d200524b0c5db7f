#include "lib/program/narrowing.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "lib/ir/bounds.h"

namespace tsonnx::program {
namespace {

using lowering::Argument;
using lowering::AxisFormula;

constexpr const char* kHowToWiden = "to widen an axis, call torch.export.export again with other dynamic_shapes";

AxisFormula FormulaOf(const Argument::Axis& axis) {
  if (axis.name.empty()) return {.offset = *axis.size};
  return axis.formula.value_or(AxisFormula{{{axis.name, 1}}});
}

std::string Label(const AxisFormula& formula) {
  const auto append = [](std::string* text, const auto& term) {
    absl::StrAppend(text, term.second == 1 ? "" : absl::StrCat(term.second, "*"), term.first);
  };
  const std::string sum = absl::StrJoin(formula.factors, " + ", append);
  return formula.offset == 0 ? sum : absl::StrCat(sum, formula.offset < 0 ? " - " : " + ", std::abs(formula.offset));
}

// The program's symbols, each as the user has it.
class Narrower {
 public:
  Narrower(const ProgramInputs& own, Ranges wished_ranges)
      : own_(own), ranges_(std::move(wished_ranges)), examples_(ExampleSizes(own.arguments)) {}

  void AddWish(const Argument::Axis& own, const Argument::Axis& wish, const std::string& input, size_t position,
               GivenAs source) {
    const std::string place = absl::StrCat("axis ", position, " of '", input, "'");
    if (own.name.empty()) {
      if (wish.name.empty() && wish.size.value_or(*own.size) == own.size) return;
      ir::RefuseWithHint(absl::StrCat("the program fixes ", place, " at ", *own.size), kHowToWiden);
    }
    const AxisFormula formula = FormulaOf(own);
    const auto& [symbol, factor] = *formula.factors.begin();
    default_names_.try_emplace(symbol, absl::StrCat(input, "_axis_", position, own.formula ? "_root" : ""));
    if (wish.size) {
      const int64_t value = (*wish.size - formula.offset) / factor;
      const ir::Bounds range = own_.ranges.at(symbol);
      if (value * factor + formula.offset != *wish.size || value < range.lower || value > range.upper) {
        ir::RefuseWithHint(absl::StrCat("the program does not hold where ", place, " has size ", *wish.size),
                           kHowToWiden);
      }
      ir::Require(given_sizes_.try_emplace(symbol, value).first->second == value, "the size of ", place,
                  " does not fit that of another axis, which the program ties it to");
      if (wish.name.empty() && source == GivenAs::kSpec) Settle(symbol, {.size = value}, place);
    }
    if (wish.range) {
      const bool is_bounded = wish.range->upper < ir::kSizeBounds.upper;
      Limit(symbol,
            {-ir::FloorQuotient(formula.offset - wish.range->lower, factor),
             is_bounded ? ir::FloorQuotient(wish.range->upper - formula.offset, factor) : ir::kSizeBounds.upper});
    }
    if (wish.name.empty() || wish.name == absl::StrCat(input, "_axis_", position)) return;
    const std::optional<AxisFormula> wished = ParseAxisFormula(wish.name);
    if (!own.formula) {
      Settle(symbol, {.name = wish.name, .formula = wish.formula}, place);
    } else if (wished && wished->factors.size() == 1 && wished->factors.begin()->second == factor &&
               wished->offset == formula.offset) {
      Settle(symbol, {.name = wished->factors.begin()->first}, place);
    }
  }

  // Once all wishes are added.
  void Complete() {
    for (const auto& [symbol, name] : default_names_) {
      Argument::Axis& axis = symbols_.try_emplace(symbol, Argument::Axis{.name = name}).first->second;
      if (axis.name.empty() || ParseAxisFormula(axis.name)) continue;
      if (ranges_.contains(axis.name)) Limit(symbol, ranges_[axis.name]);
      const ir::Bounds range = ir::Intersect(own_.ranges.at(symbol), limits_.try_emplace(symbol).first->second);
      ir::Bounds& named = narrowed_.try_emplace(axis.name).first->second;
      named = ir::Intersect(named, range);
      if (!given_sizes_.contains(symbol))
        examples_[symbol] = std::min(std::max(examples_[symbol], range.lower), range.upper);
    }
    for (const auto& [symbol, size] : given_sizes_) examples_[symbol] = size;
    for (const auto& [name, range] : narrowed_) ranges_[name] = range;
  }

  Argument::Axis Rewritten(const Argument::Axis& own, const Argument::Axis& wish) {
    if (own.name.empty()) return own;
    const AxisFormula formula = FormulaOf(own);
    const auto& [symbol, factor] = *formula.factors.begin();
    Argument::Axis axis = symbols_.at(symbol);
    // Axes that the user makes equal, or ties by a formula, need not be so in the program's example.
    const bool is_tied =
        !axis.name.empty() && (ParseAxisFormula(axis.name) ||
                               std::ranges::count(std::views::values(symbols_), axis.name, &Argument::Axis::name) > 1);
    if (given_sizes_.contains(symbol) || !is_tied) axis.size = examples_.at(symbol) * factor + formula.offset;
    if (!own.formula || axis.name.empty()) return axis;
    axis.formula = ParseAxisFormula(axis.name).value_or(FormulaOf(axis));
    for (auto& [name, inner] : axis.formula->factors) inner = ir::SaturatingMul(inner, factor);
    axis.formula->offset = ir::SaturatingAdd(ir::SaturatingMul(axis.formula->offset, factor), formula.offset);
    axis.name = wish.name.empty() ? Label(*axis.formula) : wish.name;
    return axis;
  }

  const Ranges& ranges() const { return ranges_; }

 private:
  void Settle(const std::string& symbol, const Argument::Axis& axis, const std::string& place) {
    const Argument::Axis& settled = symbols_.try_emplace(symbol, axis).first->second;
    if (settled.name == axis.name) return;
    ir::RefuseWithHint(
        absl::StrCat("the program ties ", place, " to another axis, which is declared as ",
                     settled.name.empty() ? absl::StrCat(*settled.size) : absl::StrCat("'", settled.name, "'")),
        "declare them alike");
  }

  // An end that is left out stays the program's.
  void Limit(const std::string& symbol, ir::Bounds range) {
    const ir::Bounds own = own_.ranges.at(symbol);
    if ((range.lower > 0 && range.lower < own.lower) ||
        (range.upper < ir::kSizeBounds.upper && range.upper > own.upper)) {
      ir::RefuseWithHint(absl::StrCat("the program holds only for sizes ", own.lower, "..",
                                      own.upper < ir::kSizeBounds.upper ? absl::StrCat(own.upper) : "", " of ",
                                      default_names_.at(symbol)),
                         kHowToWiden);
    }
    ir::Bounds& limit = limits_.try_emplace(symbol).first->second;
    limit = ir::Intersect(limit, range);
  }

  const ProgramInputs& own_;
  Ranges ranges_;    // by the user's names
  Ranges narrowed_;  // the same
  // All others are by symbol.
  Sizes examples_;
  Sizes given_sizes_;
  Ranges limits_;
  std::map<std::string, std::string> default_names_;
  std::map<std::string, Argument::Axis> symbols_;  // a name, or a fixed size
};

void RequireSameType(const Argument& own, const Argument& wish, bool is_baked) {
  const bool is_number = own.kind == Argument::Kind::kNumber;
  ir::Require((wish.kind == own.kind || (is_number && wish.kind == Argument::Kind::kConstant)) && !wish.optional &&
                  wish.dtype == own.dtype && wish.axes.size() == own.axes.size(),
              "the program takes '", wish.name, "' as ", own.dtype, " with ", own.axes.size(), " axes");
  ir::Require(!is_baked || wish.constant.is<lowering::None>() || Identical(wish.constant, own.constant),
              "the program was exported for another value of '", wish.name, "', which is baked into it");
}

}  // namespace

Inputs Narrow(const ProgramInputs& own, Inputs wishes, const std::vector<GivenAs>& sources,
              const Ranges& wished_ranges) {
  Narrower narrower(own, wished_ranges);
  for (size_t i = 0; i < own.arguments.size(); ++i) {
    const Argument& wish = wishes.arguments[i];
    RequireSameType(own.arguments[i], wish, own.baked_numbers.contains(i));
    for (size_t axis = 0; axis < wish.axes.size(); ++axis) {
      narrower.AddWish(own.arguments[i].axes[axis], wish.axes[axis], wish.name, axis, sources[i]);
    }
  }
  narrower.Complete();
  for (size_t i = 0; i < own.arguments.size(); ++i) {
    Argument& input = wishes.arguments[i];
    if (input.constant.is<lowering::None>()) input.constant = own.arguments[i].constant;
    for (size_t axis = 0; axis < input.axes.size(); ++axis) {
      input.axes[axis] = narrower.Rewritten(own.arguments[i].axes[axis], input.axes[axis]);
    }
  }
  wishes.ranges = RelateAxes(wishes.arguments, narrower.ranges());
  return wishes;
}

}  // namespace tsonnx::program
