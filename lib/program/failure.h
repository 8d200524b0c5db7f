#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <tsonnx/diagnostic.h>

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lib/ir/refusal.h"

namespace tsonnx::program {

// Several errors at once. A single one is an ir::Refusal.
class Failure : public std::exception {
 public:
  explicit Failure(std::vector<Diagnostic> errors) : errors_(std::move(errors)) {}

  const char* what() const noexcept override { return errors_.front().reason.c_str(); }
  const std::vector<Diagnostic>& errors() const { return errors_; }

 private:
  std::vector<Diagnostic> errors_;
};

Diagnostic Publish(const ir::Diagnostic& diagnostic);
std::vector<Diagnostic> Publish(const std::vector<ir::Diagnostic>& diagnostics);  // without repeats

absl::Status ToStatus(const std::vector<Diagnostic>& errors, absl::StatusCode code);
absl::Status CurrentExceptionAsStatus();

// Throws what a status holds, for code that calls the public API from inside it.
inline void Check(const absl::Status& status) {
  if (!status.ok()) throw Failure(Diagnostics(status));
}
template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// With control characters, bidirectional overrides and invalid UTF-8 written as \xNN.
std::string Printable(std::string_view text);

// The border of the public API, which no exception crosses.
template <typename Body, typename Result = std::invoke_result_t<Body>>
std::conditional_t<std::is_void_v<Result>, absl::Status, absl::StatusOr<Result>> Catching(Body body) {
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      return absl::OkStatus();
    } else {
      return body();
    }
  } catch (...) {
    return CurrentExceptionAsStatus();
  }
}

}  // namespace tsonnx::program
