#include "tests/harness/input_spec.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/aten/aten_bridge.h"

namespace tsonnx::testing {
namespace {

using ir::DType;
using Kind = lowering::Argument::Kind;
using Halves = std::pair<std::string_view, std::string_view>;

Halves Cut(std::string_view text, std::string_view separator) {
  const Halves halves = absl::StrSplit(text, absl::MaxSplits(separator, 1));
  return {absl::StripAsciiWhitespace(halves.first), absl::StripAsciiWhitespace(halves.second)};
}

std::vector<std::string> Items(std::string_view text) {
  std::vector<std::string> items = absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

DType ParseDType(std::string_view name) {
  if (name == "int") return DType::kInt64;
  if (name == "float") return DType::kFloat64;
  for (int i = 0; i <= static_cast<int>(DType::kComplex128); ++i) {
    if (ir::Name(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  throw std::invalid_argument(absl::StrCat("unknown dtype ", name));
}

// "3", "-0.5", "n", "-n" or "n-1".
double Evaluate(std::string_view text, const Sizes& sizes) {
  double number = 0;
  if (absl::SimpleAtod(text, &number)) return number;
  const double sign = absl::ConsumePrefix(&text, "-") ? -1 : 1;
  const size_t offset = text.find_first_of("+-");
  return (sign * static_cast<double>(sizes.at(std::string(text.substr(0, offset))))) +
         (offset == std::string_view::npos ? 0 : Evaluate(text.substr(offset), sizes));
}

}  // namespace

InputSpec::InputSpec(const std::string& text) {
  const auto [name, rest] = Cut(text, ":");
  const auto [ranged, values] = Cut(rest, "=");
  auto [type, range] = Cut(ranged, " in ");
  values_ = Items(values);
  std::tie(lower_, upper_) = Cut(range, "..");

  argument_.name = name;
  argument_.optional = absl::ConsumePrefix(&type, "optional ");
  argument_.kind = absl::ConsumePrefix(&type, "const ")  ? Kind::kWeight
                   : absl::ConsumePrefix(&type, "list ") ? Kind::kSequence
                   : type.ends_with(']')                 ? Kind::kTensor
                                                         : Kind::kNumber;
  const auto [dtype, axes] = Cut(absl::StripSuffix(type, "]"), "[");
  argument_.dtype = ParseDType(dtype);
  for (const std::string& axis : Items(axes)) {
    int64_t size = 0;
    argument_.axes.push_back(absl::SimpleAtoi(axis, &size) ? lowering::Argument::Axis{.size = size}
                                                           : lowering::Argument::Axis{.name = axis});
  }
}

std::string InputSpec::Annotation() const {
  std::string type = argument_.kind == Kind::kSequence ? "List[Tensor]" : "Tensor";
  if (argument_.kind == Kind::kNumber) {
    type = argument_.dtype == DType::kBool ? "bool" : ir::IsFloating(argument_.dtype) ? "float" : "int";
  }
  return argument_.optional ? absl::StrCat("Optional[", type, "]") : type;
}

std::vector<std::string> InputSpec::AxisNames() const {
  std::vector<std::string> names;
  for (const auto& axis : argument_.axes) {
    if (!axis.name.empty()) names.push_back(axis.name);
  }
  return names;
}

lowering::Argument InputSpec::ToArgument(const std::optional<Sizes>& sizes) const {
  lowering::Argument argument = argument_;
  if (is_weight()) argument.weight = aten::FromAten(Sample({}, 0).toTensor());
  for (auto& axis : argument.axes) {
    if (sizes && !axis.name.empty()) axis = {.size = sizes->at(axis.name)};
  }
  return argument;
}

at::Tensor InputSpec::SampleTensor(const Sizes& sizes, uint64_t seed) const {
  std::vector<int64_t> shape;
  for (const auto& axis : argument_.axes) shape.push_back(axis.name.empty() ? axis.size.value() : sizes.at(axis.name));
  const DType dtype = argument_.dtype;
  const auto type = static_cast<c10::ScalarType>(ir::TorchCode(dtype));
  const bool whole = ir::IsInteger(dtype) || dtype == DType::kBool;

  if (!values_.empty()) {
    const at::Tensor flat = at::empty({c10::multiply_integers(shape)}, whole ? at::kLong : at::kDouble);
    for (int64_t i = 0; i < flat.numel(); ++i) {
      const std::string& text = values_[i % values_.size()];
      int64_t exact = 0;
      flat[i].fill_(whole && absl::SimpleAtoi(text, &exact) ? c10::Scalar(exact) : c10::Scalar(Evaluate(text, sizes)));
    }
    return flat.view(shape).to(type);
  }
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  if (!whole && lower_.empty())
    return at::randn(shape, generator, ir::IsComplex(dtype) ? at::kComplexDouble : at::kDouble).to(type);
  const double lower = !lower_.empty() ? Evaluate(lower_, sizes) : std::max(ir::Lowest(dtype), -9.0);
  const double upper = !upper_.empty() ? Evaluate(upper_, sizes) : std::min(ir::Highest(dtype), 9.0);
  if (!whole) return (at::rand(shape, generator, at::kDouble) * (upper - lower) + lower).to(type);
  // An empty range leaves indices that libtorch rejects, so the run is skipped.
  return at::randint(static_cast<int64_t>(lower), static_cast<int64_t>(std::max(lower, upper)) + 1, shape, generator,
                     at::kLong)
      .to(type);
}

c10::IValue InputSpec::Sample(const Sizes& sizes, int run) const {
  const uint64_t seed = std::hash<std::string>()(name()) + (is_weight() ? 0 : 16 * run);
  if (argument_.optional && run % 2 == 1) return {};
  if (argument_.kind == Kind::kSequence) {
    c10::List<at::Tensor> items;
    // Never empty, as the C API of ONNX Runtime cannot make such a sequence.
    for (int i = 0; i <= (run + 1) % 3; ++i) items.push_back(SampleTensor(sizes, seed + i));
    return items;
  }
  if (argument_.kind != Kind::kNumber) return SampleTensor(sizes, seed);
  if (argument_.dtype == DType::kBool && values_.empty()) return run % 2 == 0;
  InputSpec one = *this;
  if (!values_.empty()) one.values_ = {values_[run % values_.size()]};
  return one.SampleTensor(sizes, seed).item();
}

}  // namespace tsonnx::testing
