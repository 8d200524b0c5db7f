#include "lib/lowering/registry.h"

#include <utility>

namespace tsonnx::lowering {

Registration& Registration::Promoting(Promote policy, std::vector<std::string> names) {
  promotion = policy;
  operands = std::move(names);
  return *this;
}

Registration& Registration::TakingComplex() {
  takes_complex = true;
  return *this;
}

Registration& Registration::TakingQuantized() {
  takes_quantized = true;
  return *this;
}

Registration& Registration::MovingData(std::vector<std::string> names) {
  moved = std::move(names);
  return *this;
}

Registration& Registration::LinearIn(std::vector<std::string> names) {
  only_moves = false;
  return MovingData(std::move(names));
}

Registration& Registration::AsView(ViewRules rules) {
  view = std::move(rules);
  return *this;
}

Registration& Registration::MayAlias() {
  may_alias = true;
  return *this;
}

Registration& Registration::WithContiguousResult(bool always) {
  contiguous_result = always;
  return *this;
}

Registration& Registration::IgnoringElementsOfSelf() {
  reads_self = false;
  return *this;
}

Registration& Registration::OnHeap() {
  on_heap = true;
  return *this;
}

Registration& Registry::Add(std::initializer_list<std::string_view> keys, Symbolic symbolic) {
  Registration& registration = registrations_.emplace_back();
  registration.symbolic = std::move(symbolic);
  for (const std::string_view key : keys) by_key_[registration.keys.emplace_back(key)] = &registration;
  return registration;
}

Registration& Registry::AddForNonTensors(std::string_view name, Symbolic symbolic) {
  return Add(absl::StrCat(name, kAnyOverload), std::move(symbolic));
}

void Registry::Decline(std::initializer_list<std::string_view> names, const std::string& reason,
                       const std::string& hint) {
  for (const std::string_view name : names) declined_[name] = {.reason = reason, .hint = hint};
}

Registration* Registry::Edit(std::string_view key) {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

const Registration* Registry::Find(const Schema& schema) const {
  auto found = by_key_.find(schema.key());
  if (found == by_key_.end() && !schema.takes_tensor) found = by_key_.find(absl::StrCat(schema.name, kAnyOverload));
  return found == by_key_.end() ? nullptr : found->second;
}

const ir::Diagnostic* Registry::FindDeclined(std::string_view name) const {
  const auto found = declined_.find(name);
  return found == declined_.end() ? nullptr : &found->second;
}

}  // namespace tsonnx::lowering
