#include "lib/program/axes.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/ir/bounds.h"
#include "lib/program/names.h"

namespace tsonnx::program {
namespace {

using lowering::Argument;
using lowering::AxisFormula;

constexpr int64_t kLargestFactor = int64_t{1} << 24;

struct PlacedAxis {
  Argument::Axis* axis;
  const Argument* input;
};

std::vector<PlacedAxis> DynamicAxesOf(std::vector<Argument>& arguments) {
  std::vector<PlacedAxis> found;
  for (Argument* leaf : Leaves(arguments)) {
    for (Argument::Axis& axis : leaf->axes) {
      if (!axis.name.empty()) found.push_back({&axis, leaf});
    }
  }
  return found;
}

bool IsAxisName(std::string_view text) {
  const auto fits = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_' || c >= 0x80; };
  return !text.empty() && !absl::ascii_isdigit(text.front()) && std::ranges::all_of(text, fits);
}

// A term is a number, a name, or a product of the two.
bool AddTerm(std::string_view text, bool is_negative, AxisFormula& formula) {
  std::optional<int64_t> number;
  std::string_view name;
  for (std::string_view part : absl::StrSplit(text, '*')) {
    part = absl::StripAsciiWhitespace(part);
    if (int64_t value = 0; !number && absl::SimpleAtoi(part, &value) && value <= kLargestFactor) {
      number = value;
    } else if (name.empty() && IsAxisName(part)) {
      name = part;
    } else {
      return false;
    }
  }
  if (name.empty()) {
    formula.offset += is_negative ? -*number : *number;
    return true;
  }
  formula.factors[std::string(name)] += number.value_or(1);
  return !is_negative && number != 0;
}

// Axes with one name are equal, so their examples must be, and one example serves them all.
void ShareExampleSizes(const std::vector<PlacedAxis>& axes) {
  std::map<std::string, PlacedAxis> examples;
  for (const PlacedAxis& placed : axes) {
    if (!placed.axis->size) continue;
    const PlacedAxis& first = examples.try_emplace(placed.axis->name, placed).first->second;
    if (first.axis->size == placed.axis->size) continue;
    ir::RefuseWithHint(absl::StrCat("the axis '", placed.axis->name, "' has size ", *first.axis->size, " in '",
                                    first.input->name, "' but ", *placed.axis->size, " in '", placed.input->name, "'"),
                       "axes with one name are equal: give these different names");
  }
  for (const PlacedAxis& placed : axes) {
    if (const auto found = examples.find(placed.axis->name); found != examples.end()) {
      placed.axis->size = found->second.axis->size;
    }
  }
}

Sizes ExampleSizesOf(const std::vector<PlacedAxis>& axes) {
  Sizes sizes;
  for (const auto& [axis, input] : axes) {
    if (!axis->formula && axis->size) sizes.try_emplace(axis->name, *axis->size);
  }
  for (const auto& [axis, input] : axes) {
    if (!axis->formula || !axis->size || axis->formula->factors.size() > 1) continue;
    const auto& [name, factor] = *axis->formula->factors.begin();
    sizes.try_emplace(name, (*axis->size - axis->formula->offset) / factor);
  }
  return sizes;
}

bool ExampleAgrees(const Argument::Axis& axis, const Sizes& examples) {
  const auto has_example = [&](const auto& term) { return examples.contains(term.first); };
  return !axis.size || !std::ranges::all_of(axis.formula->factors, has_example) || SizeAt(axis, examples) == axis.size;
}

bool IsPlainTensor(const Argument& input) { return input.kind == Argument::Kind::kTensor && !input.optional; }

// A name is a formula if each name in it is another axis, and the example agrees. Otherwise it is a label.
void ReadNamesAsFormulas(const std::vector<PlacedAxis>& axes, const Ranges& declared) {
  std::set<std::string> names;
  for (const auto& [axis, input] : axes) {
    if (IsPlainTensor(*input)) names.insert(axis->name);
  }
  const Sizes examples = ExampleSizesOf(axes);
  for (const auto& [axis, input] : axes) {
    if (axis->formula || !IsPlainTensor(*input)) continue;
    axis->formula = ParseAxisFormula(axis->name);
    if (!axis->formula) continue;
    const auto& factors = axis->formula->factors;
    if (factors.size() == 1 && declared.contains(factors.begin()->first)) continue;
    const auto is_axis = [&](const auto& term) { return names.contains(term.first); };
    if (!std::ranges::all_of(factors, is_axis) || !ExampleAgrees(*axis, examples)) axis->formula.reset();
  }
}

std::string RangeText(ir::Bounds range) {
  return absl::StrCat(range.lower, "..", range.upper >= ir::kSizeBounds.upper ? "" : absl::StrCat(range.upper));
}

Ranges CollectRanges(const std::vector<PlacedAxis>& axes, const Ranges& declared) {
  Ranges ranges;
  const auto narrow = [&](const std::string& name, ir::Bounds range) {
    ir::Bounds& known = ranges.try_emplace(name, ir::kSizeBounds).first->second;
    known = ir::Intersect(known, range);
    ir::Require(known.lower <= known.upper, "no size is in the range of the axis '", name, "'");
  };
  for (const auto& [axis, input] : axes) {
    if (!axis->formula) {
      narrow(axis->name, axis->range.value_or(ir::kSizeBounds));
      continue;
    }
    ir::Require(!axis->range, "the axis '", axis->name, "' follows others, so give the range to them");
    ir::Require(IsPlainTensor(*input), "an axis of '", input->name, "', a list or an optional, cannot follow others");
    if (axis->formula->factors.size() > 1) continue;
    const auto& [name, factor] = *axis->formula->factors.begin();
    narrow(name, {.lower = -ir::FloorQuotient(axis->formula->offset, factor)});  // no size is negative
  }
  for (const auto& [name, range] : declared) {
    ir::Require(ranges.contains(name), "a range is given for '", name, "', which is no dynamic axis of an input");
    narrow(name, range);
  }
  return ranges;
}

}  // namespace

std::optional<AxisFormula> ParseAxisFormula(std::string_view text) {
  if (text.find_first_of("+-*") == std::string_view::npos) return std::nullopt;
  AxisFormula formula;
  size_t start = 0;
  for (const std::string_view term : absl::StrSplit(text, absl::ByAnyChar("+-"))) {
    if (!AddTerm(term, start > 0 && text[start - 1] == '-', formula)) return std::nullopt;
    start += term.size() + 1;
  }
  return formula.factors.empty() ? std::nullopt : std::optional(std::move(formula));
}

Ranges RelateAxes(std::vector<Argument>& arguments, const Ranges& declared) {
  const std::vector<PlacedAxis> axes = DynamicAxesOf(arguments);
  ShareExampleSizes(axes);
  ReadNamesAsFormulas(axes, declared);
  Ranges ranges = CollectRanges(axes, declared);
  const Sizes examples = ExampleSizesOf(axes);
  for (const auto& [axis, input] : axes) {
    if (!axis->formula) continue;
    for (const auto& [name, factor] : axis->formula->factors) {
      const bool is_known = std::ranges::any_of(axes, [&](const PlacedAxis& other) {
        const std::optional<AxisFormula>& formula = other.axis->formula;
        return IsPlainTensor(*other.input) &&
               (formula ? formula->factors.size() == 1 && formula->factors.contains(name) : other.axis->name == name);
      });
      ir::Require(is_known, "the axis '", axis->name, "' follows '", name, "', which is no axis of an input");
    }
    if (ExampleAgrees(*axis, examples)) continue;
    ir::Refuse("the axis '", axis->name, "' of '", input->name, "' has size ", *axis->size,
               ", which does not fit that formula");
  }
  for (const auto& [name, size] : examples) {
    const ir::Bounds range = ranges.at(name);
    ir::Require(size >= range.lower && size <= range.upper, "the axis '", name, "' has size ", size,
                ", which is outside its range ", RangeText(range));
  }
  return ranges;
}

std::string RangesToText(std::vector<Argument> arguments, const Ranges& ranges) {
  const std::vector<PlacedAxis> axes = DynamicAxesOf(arguments);
  std::string text;
  for (const auto& [name, range] : ranges) {
    const bool is_shown =
        std::ranges::any_of(axes, [&](const PlacedAxis& placed) { return placed.axis->name == name; });
    if (range != ir::kSizeBounds || !is_shown)
      absl::StrAppend(&text, text.empty() ? "" : "\n", name, "=", RangeText(range));
  }
  return text;
}

Ranges ParseRanges(std::string_view text) {
  Ranges ranges;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const size_t equals = line.rfind('=');
    const std::pair<std::string_view, std::string_view> ends = absl::StrSplit(line.substr(equals + 1), "..");
    ir::Bounds range = ir::kSizeBounds;
    if (absl::SimpleAtoi(ends.first, &range.lower) &&
        (ends.second.empty() || absl::SimpleAtoi(ends.second, &range.upper))) {
      ranges[std::string(line.substr(0, equals))] = range;
    }
  }
  return ranges;
}

Sizes ExampleSizes(std::vector<Argument> arguments) { return ExampleSizesOf(DynamicAxesOf(arguments)); }

int64_t SizeAt(const Argument::Axis& axis, const Sizes& sizes) {
  if (axis.name.empty()) return axis.size.value();
  if (!axis.formula) return sizes.at(axis.name);
  int64_t size = axis.formula->offset;
  for (const auto& [name, factor] : axis.formula->factors) {
    size = ir::SaturatingAdd(size, ir::SaturatingMul(factor, sizes.at(name)));
  }
  return size;
}

bool HasRelatedAxes(std::vector<Argument> arguments) {
  std::set<std::string> seen;
  for (const auto& [axis, input] : DynamicAxesOf(arguments)) {
    const AxisFormula formula = axis->formula.value_or(AxisFormula{{{axis->name, 1}}});
    for (const auto& [name, factor] : formula.factors) {
      if (!seen.insert(name).second) return true;
    }
  }
  return false;
}

Ranges SeparateAxes(std::vector<Argument>& arguments, const Ranges& ranges) {
  Ranges separate;
  for (const auto& [axis, input] : DynamicAxesOf(arguments)) {
    const std::string name = absl::StrCat("axis_", separate.size());
    separate[name] = axis->formula ? ir::kSizeBounds : ranges.at(axis->name);
    *axis = {.name = name, .size = axis->size};
  }
  return separate;
}

}  // namespace tsonnx::program
