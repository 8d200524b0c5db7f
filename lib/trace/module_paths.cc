#include "lib/trace/module_paths.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tsonnx::trace {
namespace {

using ModulePath = std::vector<std::string>;
using Owners = absl::flat_hash_map<const void*, ModulePath>;

const ModulePath* OwnerOfWeightIn(const std::vector<tape::Operand>& operands, const Owners& owners) {
  for (const tape::Operand& operand : operands) {
    const auto found = owners.find(operand.constant.isTensor() ? operand.constant.internalToPointer() : nullptr);
    if (found != owners.end()) return &found->second;
    if (const ModulePath* owner = OwnerOfWeightIn(operand.items, owners)) return owner;
  }
  return nullptr;
}

}  // namespace

void InferModulePaths(tape::Tape& tape, const std::vector<tape::Attribute>& attributes) {
  Owners owners;
  for (const tape::Attribute& attribute : attributes) {
    ModulePath path = absl::StrSplit(attribute.path, '.');
    path.pop_back();
    owners.try_emplace(attribute.value.internalToPointer(), std::move(path));
  }
  const ModulePath root;
  const ModulePath* previous = &root;
  auto unplaced = tape.begin();
  for (auto step = tape.begin(); step != tape.end(); ++step) {
    const ModulePath* owner = OwnerOfWeightIn(step->operands, owners);
    if (owner == nullptr) continue;
    const std::string common = absl::StrJoin(owner->begin(), std::ranges::mismatch(*owner, *previous).in1, ".");
    for (; unplaced <= step; ++unplaced) {
      unplaced->origin = std::make_shared<const ir::Origin>(unplaced->origin->op,
                                                            unplaced == step ? absl::StrJoin(*owner, ".") : common);
    }
    previous = owner;
  }
}

}  // namespace tsonnx::trace
