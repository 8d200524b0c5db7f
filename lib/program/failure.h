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

// Several errors at once, or one with a status code. An ir::Refusal is a single one, and an invalid argument.
class Failure : public std::exception {
 public:
  explicit Failure(std::vector<Diagnostic> errors, absl::StatusCode code = absl::StatusCode::kInvalidArgument)
      : errors_(std::move(errors)), code_(code) {}

  const char* what() const noexcept override { return errors_.front().reason.c_str(); }
  const std::vector<Diagnostic>& errors() const { return errors_; }
  absl::StatusCode code() const { return code_; }

 private:
  std::vector<Diagnostic> errors_;
  absl::StatusCode code_;
};

// The user has cancelled an export. It is no std::exception, so that nothing takes it for an operator's error.
struct Cancelled {};

Diagnostic Publish(const ir::Diagnostic& diagnostic);
std::vector<Diagnostic> Publish(const std::vector<ir::Diagnostic>& diagnostics);  // without repeats

absl::Status ToStatus(const std::vector<Diagnostic>& errors, absl::StatusCode code);
absl::Status CurrentExceptionAsStatus();

// Throws what a status holds, for code that calls the public API from inside it.
inline void Check(const absl::Status& status) {
  if (!status.ok()) throw Failure(Diagnostics(status), status.code());
}
template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Gives a code to the refusals of one stage.
template <typename Body>
auto FailingAs(absl::StatusCode code, const Body& body) {
  try {
    return body();
  } catch (const ir::Refusal& refusal) {
    throw Failure({Publish(refusal.diagnostic())}, code);
  }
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
