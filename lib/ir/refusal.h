#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tsonnx::ir {

struct SourceLine {
  std::string file;
  int line = 0;  // 0 when unknown
  std::string text;
};

// Where a node or a refusal comes from.
struct Origin {
  std::string op;                      // "aten::conv2d"
  std::string module_path;             // "encoder.layers.0", empty at the root
  std::function<SourceLine()> locate;  // lazy, because decoding debug information is slow; may be empty

  SourceLine source() const { return locate ? locate() : SourceLine{}; }
};
using OriginPtr = std::shared_ptr<const Origin>;

// One error, warning or assumption, as the user will read it.
struct Diagnostic {
  std::string reason;
  std::string hint;
  OriginPtr origin;         // null when no operator is to blame
  bool lacks_rank = false;  // it may go away if the code is lowered once for each rank that a tensor can have
};

// The one exception type inside tsonnx. The public API turns it into a status.
class Refusal : public std::exception {
 public:
  explicit Refusal(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}

  const char* what() const noexcept override { return diagnostic_.reason.c_str(); }
  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

// Gives up on the current operator. Whoever catches the refusal adds the origin.
template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... reason) {
  throw Refusal({.reason = absl::StrCat(reason...)});
}

[[noreturn]] inline void RefuseWithHint(std::string reason, std::string hint) {
  throw Refusal({.reason = std::move(reason), .hint = std::move(hint)});
}

[[noreturn]] inline void RefuseUnknownRank(std::string reason, std::string hint = "") {
  throw Refusal({.reason = std::move(reason), .hint = std::move(hint), .lacks_rank = true});
}

template <typename... Parts>
void Require(bool condition, const Parts&... reason) {
  if (!condition) Refuse(reason...);
}

}  // namespace tsonnx::ir
