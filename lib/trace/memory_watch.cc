#include "lib/trace/memory_watch.h"

#include <string_view>

#include "absl/hash/hash.h"

namespace tsonnx::trace {

size_t DigestOfStorage(const at::Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  return absl::HashOf(std::string_view(static_cast<const char*>(storage.data()), storage.nbytes()));
}

std::optional<size_t> MemoryWatch::Look(const at::Tensor& tensor) {
  if (looks_left_ == 0 || !tensor.is_cpu() || tensor.storage().data() == nullptr) return std::nullopt;
  --looks_left_;
  return DigestOfStorage(tensor);
}

void MemoryWatch::Remember(const at::Tensor& tensor) { digest_ = Look(tensor); }

bool MemoryWatch::HasChanged(const at::Tensor& tensor) {
  return digest_ && Look(tensor).value_or(*digest_) != *digest_;
}

}  // namespace tsonnx::trace
