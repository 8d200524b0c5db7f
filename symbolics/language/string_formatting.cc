// From values to text, as TorchScript prints them.

#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_strings.h"

namespace tsonnx::symbolics::string_formatting {
namespace {

using python::AddStringOperator;

[[noreturn]] void RefuseRunTimeText() {
  RefuseWithHint("this text depends on a value that is only known at run time, and ONNX cannot format values",
                 "use such strings only in messages");
}

double KnownNumber(const Value& value) {
  RejectPoison(value);
  const std::optional<double> known = value.is<Scalar>() ? value.as<Scalar>().known() : std::nullopt;
  if (!known) RefuseRunTimeText();
  return *known;
}

int64_t KnownInt(const Value& value) {
  KnownNumber(value);
  return value.as<Scalar>().ToDim().known().value();
}

std::string NumberText(const Value& value) {
  const double number = KnownNumber(value);
  if (value.as<Scalar>().is_bool()) return number != 0 ? "True" : "False";
  if (value.as<Scalar>().is_int()) return absl::StrCat(KnownInt(value));
  const bool is_whole = std::abs(number) < 0x1p63 && number == std::floor(number);
  return is_whole ? absl::StrCat(KnownInt(value), ".") : absl::StrFormat("%.17g", number);
}

std::string Text(Context& context, const Value& given) {
  if (given.is<Ref>() && given.as<Ref>().kind == Ref::Kind::kTensor) RefuseRunTimeText();
  const Value& value = Contents(context, given);
  if (value.is<None>()) return "None";
  if (value.is<std::string>()) return value.as<std::string>();
  if (value.is<Device>()) return value.as<Device>().type;
  if (value.children() == nullptr || value.is<Record>()) return NumberText(value);

  std::vector<std::string> parts;
  for (const Value& item : *value.children()) {
    const std::string key = value.is<Dict>() ? Text(context, value.as<Dict>().keys[parts.size()]) + ": " : "";
    parts.push_back(key + Text(context, item));
  }
  const std::string joined = absl::StrJoin(parts, ", ");
  if (value.is<Tuple>()) return absl::StrCat("(", joined, parts.size() == 1 ? ",)" : ")");
  return value.is<Dict>() ? absl::StrCat("{", joined, "}") : absl::StrCat("[", joined, "]");
}

Value Format(Call& call) {
  std::string_view rest = call.string("self");
  std::string result;
  for (size_t next = 1; rest.find("{}") != std::string_view::npos; ++next) {
    RaiseUnless(next < call.size(), "too few arguments for the format string");
    const size_t hole = rest.find("{}");
    absl::StrAppend(&result, rest.substr(0, hole), Text(call, call.value(next)));
    rest.remove_prefix(hole + 2);
  }
  return absl::StrCat(result, rest);
}

std::string Converted(Context& context, char specifier, const Value& value) {
  switch (specifier) {
    case 's':
      return Text(context, value);
    case 'd':
    case 'i':
      return absl::StrCat(KnownInt(value));
    case 'f':
    case 'F':
      return absl::StrFormat("%f", KnownNumber(value));
    case 'e':
      return absl::StrFormat("%e", KnownNumber(value));
    default:
      Refuse("the format specifier %", std::string(1, specifier), " is not supported");
  }
}

Value PercentFormat(Call& call) {
  const std::string& format = call.string("self");
  Values arguments(call.arguments().begin() + 1, call.arguments().end());
  if (arguments.size() == 1 && arguments[0].is<Tuple>()) arguments = Values(arguments[0].as<Tuple>().items);
  std::string result;
  size_t used = 0;
  for (size_t i = 0; i < format.size(); ++i) {
    const bool escapes = format[i] == '%';
    if (escapes) ++i;
    if (!escapes || format[i] == '%') {
      result += format[i];
      continue;
    }
    RaiseUnless(used < arguments.size(), "too few arguments for the format string");
    result += Converted(call, format[i], arguments[used++]);
  }
  RaiseUnless(used == arguments.size(), "too many arguments for the format string");
  return result;
}

Symbolic InBase(uint64_t base, std::string_view prefix) {
  return [=](Call& call) -> Value {
    constexpr std::string_view kDigits = "0123456789abcdef";
    const int64_t number = KnownInt(call.value("i"));
    uint64_t rest = number < 0 ? -static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
    std::string digits;
    for (; rest != 0 || digits.empty(); rest /= base) digits.insert(digits.begin(), kDigits[rest % base]);
    return absl::StrCat(number < 0 ? "-" : "", prefix, digits);
  };
}

}  // namespace

void Register(Registry& registry) {
  AddStringOperator(registry, {"aten::str"}, [](Call& call) { return Text(call, call.value("elem")); });
  AddStringOperator(registry, {"aten::format"}, Format);
  AddStringOperator(registry, {"aten::percentFormat"}, PercentFormat);
  AddStringOperator(registry, {"aten::bin"}, InBase(2, "0b"));
  AddStringOperator(registry, {"aten::oct"}, InBase(8, "0o"));
  AddStringOperator(registry, {"aten::hex"}, InBase(16, "0x"));
}

}  // namespace tsonnx::symbolics::string_formatting
