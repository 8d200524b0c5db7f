#include "lib/ir/page_memory.h"

#include <sys/mman.h>

#include <cstddef>

namespace tsonnx::ir {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

class HugePages : public std::pmr::memory_resource {
  static size_t Raised(size_t alignment, size_t bytes) { return bytes >= kHugePage ? kHugePage : alignment; }

  void* do_allocate(size_t bytes, size_t alignment) override {
    void* block = std::pmr::new_delete_resource()->allocate(bytes, Raised(alignment, bytes));
#ifdef MADV_HUGEPAGE
    if (bytes >= kHugePage) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
    return block;
  }

  void do_deallocate(void* block, size_t bytes, size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(block, bytes, Raised(alignment, bytes));
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* PageMemory() {
  static auto* const kMemory = new HugePages;  // never destroyed: a model may outlive every static
  return kMemory;
}

}  // namespace tsonnx::ir
