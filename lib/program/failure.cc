#include "lib/program/failure.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/aten/errors.h"

namespace tsonnx {
namespace {

constexpr std::string_view kPayloadUrl = "tsonnx/diagnostics";
constexpr std::array kTextFields = {&Diagnostic::reason,      &Diagnostic::hint, &Diagnostic::op,
                                    &Diagnostic::module_path, &Diagnostic::file, &Diagnostic::source};

std::string Encode(const Diagnostic& diagnostic) {
  std::string row = absl::StrCat(diagnostic.line);
  for (auto field : kTextFields) absl::StrAppend(&row, "\t", absl::CEscape(diagnostic.*field));
  return row;
}

Diagnostic Decode(std::string_view row) {
  const std::vector<std::string_view> cells = absl::StrSplit(row, '\t');
  Diagnostic diagnostic;
  if (cells.size() != kTextFields.size() + 1 || !absl::SimpleAtoi(cells[0], &diagnostic.line)) {
    return {.reason = std::string(row)};
  }
  for (size_t i = 0; i < kTextFields.size(); ++i) absl::CUnescape(cells[i + 1], &(diagnostic.*kTextFields[i]));
  return diagnostic;
}

// The length of the character that starts `text`, or 0 if a terminal should not see it.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return absl::ascii_isprint(lead) ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};  // below: C1 controls and overlong forms
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kLeast[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

std::string Place(const Diagnostic& diagnostic) {
  std::string line = diagnostic.line > 0 ? absl::StrCat(diagnostic.file, ":", diagnostic.line) : diagnostic.file;
  if (diagnostic.module_path.empty()) return line;
  return line.empty() ? diagnostic.module_path : absl::StrCat(diagnostic.module_path, " (", line, ")");
}

}  // namespace

std::vector<Diagnostic> Diagnostics(const absl::Status& status) {
  if (status.ok()) return {};
  const auto payload = status.GetPayload(kPayloadUrl);
  if (!payload) return {{.reason = std::string(status.message())}};
  std::vector<Diagnostic> diagnostics;
  const std::string rows(*payload);
  for (const std::string_view row : absl::StrSplit(rows, '\n')) diagnostics.push_back(Decode(row));
  return diagnostics;
}

std::string Format(const Diagnostic& diagnostic, std::string_view severity) {
  const std::string subject = diagnostic.op.empty() || diagnostic.reason.starts_with(diagnostic.op + " is ")
                                  ? ""
                                  : absl::StrCat(severity == "error" ? "cannot export " : "", diagnostic.op, ": ");
  std::vector<std::string> lines = {absl::StrCat(severity, ": ", subject, diagnostic.reason)};
  if (const std::string place = Place(diagnostic); !place.empty()) {
    lines.push_back(absl::StrCat("  in ", place, diagnostic.source.empty() ? "" : ":  ", diagnostic.source));
  } else if (!diagnostic.source.empty()) {  // a piece of the user's own text, with a caret under it
    for (const std::string_view line : absl::StrSplit(diagnostic.source, '\n'))
      lines.push_back(absl::StrCat("  ", line));
  }
  if (!diagnostic.hint.empty()) lines.push_back(absl::StrCat("  hint: ", diagnostic.hint));
  std::ranges::transform(lines, lines.begin(), program::Printable);
  return absl::StrJoin(lines, "\n");
}

namespace program {

Diagnostic Publish(const ir::Diagnostic& diagnostic) {
  Diagnostic result{.reason = diagnostic.reason, .hint = diagnostic.hint};
  if (diagnostic.origin == nullptr) return result;
  const ir::SourceLine source = diagnostic.origin->source();
  result.op = diagnostic.origin->op;
  result.module_path = diagnostic.origin->module_path;
  result.file = source.file;
  result.line = source.line;
  result.source = absl::StripAsciiWhitespace(source.text);
  return result;
}

std::vector<Diagnostic> Publish(const std::vector<ir::Diagnostic>& diagnostics) {
  std::vector<Diagnostic> result;
  absl::flat_hash_set<std::string> seen;
  for (const ir::Diagnostic& diagnostic : diagnostics) {
    Diagnostic published = Publish(diagnostic);
    if (seen.insert(Encode(published)).second) result.push_back(std::move(published));
  }
  return result;
}

absl::Status ToStatus(const std::vector<Diagnostic>& errors, absl::StatusCode code) {
  std::vector<std::string> texts;
  std::vector<std::string> rows;
  for (const Diagnostic& error : errors) {
    texts.push_back(Format(error, "error"));
    rows.push_back(Encode(error));
  }
  absl::Status status(code, absl::StrJoin(texts, "\n"));
  status.SetPayload(kPayloadUrl, absl::Cord(absl::StrJoin(rows, "\n")));
  return status;
}

absl::Status CurrentExceptionAsStatus() {
  try {
    throw;
  } catch (const Failure& failure) {
    return ToStatus(failure.errors(), failure.code());
  } catch (const Cancelled&) {
    return ToStatus({{.reason = "the export was cancelled"}}, absl::StatusCode::kCancelled);
  } catch (const ir::Refusal& refusal) {
    return ToStatus({Publish(refusal.diagnostic())}, absl::StatusCode::kInvalidArgument);
  } catch (const std::bad_alloc&) {
    return ToStatus({{.reason = "out of memory"}}, absl::StatusCode::kResourceExhausted);
  } catch (const std::exception& exception) {
    return ToStatus({{.reason = aten::Summarize(exception)}}, absl::StatusCode::kUnknown);
  } catch (...) {
    return ToStatus({{.reason = "an exception of unknown type was thrown"}}, absl::StatusCode::kUnknown);
  }
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace program
}  // namespace tsonnx
