#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "lib/target/fault.h"
#include "lib/target/support.h"

namespace tsonnx::target {

// Multiplies by a matrix of codes in blocks, without expanding it.
inline constexpr std::string_view kBlockProductOp = "com.microsoft::MatMulNBits";

// What a file is written for, as data. Passes and symbolics ask it about a kernel or a fault, never for its name.
class Target {
 public:
  Target();  // ONNX Runtime
  // Refuses an unknown name of either kind.
  static Target Named(std::string_view name, std::span<const std::string> without = {});

  bool Has(Fault fault) const { return (faults_ >> static_cast<unsigned>(fault) & 1U) != 0; }
  bool Lacks(std::string_view op) const { return !lacking_.empty() && lacking_.contains(op); }
  const std::set<std::string, std::less<>>& lacking() const { return lacking_; }
  bool HasBlockProducts() const { return has_block_products_ && !Lacks(kBlockProductOp); }
  // Nothing for an operator that the opset lacks, or whose dtypes need no care.
  std::optional<Support> SupportAt(std::string_view op, int opset) const;

  const std::string& name() const { return name_; }  // for messages
  [[noreturn]] void Refuse(std::string_view what, std::string hint = "") const;

  // The same, but safe to run in ONNX Runtime too, as verifying does.
  Target AlsoForOnnxRuntime() const;
  bool operator==(const Target&) const = default;

 private:
  enum class Kernels : uint8_t { kOnnxRuntime, kAll, kSaturatingSmallIntegers };

  std::string name_;
  uint64_t faults_;
  Kernels kernels_ = Kernels::kOnnxRuntime;
  bool has_block_products_ = true;
  std::set<std::string, std::less<>> lacking_;
};

}  // namespace tsonnx::target
