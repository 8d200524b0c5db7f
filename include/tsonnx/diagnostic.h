#pragma once

#include <absl/status/status.h>
#include <tsonnx/visibility.h>

#include <string>
#include <string_view>
#include <vector>

#if __has_include(<tsonnx/bundled_abseil.h>)  // in a wheel
#include <tsonnx/bundled_abseil.h>
#endif

namespace tsonnx {

// One error, warning or assumption. What is not known is empty.
struct Diagnostic {
  std::string reason;
  std::string hint;
  std::string op;           // "aten::linalg_eig"
  std::string module_path;  // "encoder.whiten"
  std::string file;
  int line = 0;
  std::string source;  // the text of that line

  bool operator==(const Diagnostic&) const = default;
};

// Every error behind a status that tsonnx returned. Its message holds the same facts as text.
TSONNX_API std::vector<Diagnostic> Diagnostics(const absl::Status& status);

// A few lines that are safe to print on a terminal. The severity is "error", "warning" or "assumption".
TSONNX_API std::string Format(const Diagnostic& diagnostic, std::string_view severity);

}  // namespace tsonnx
