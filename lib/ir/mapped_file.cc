#include "lib/ir/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

// A signal handler reads these, so they are a fixed table of atomics.
struct Mapping {
  std::atomic<std::byte*> begin;
  std::atomic<size_t> size;
  std::atomic<bool> has_failed;
};
std::array<Mapping, 4096> mappings;
std::atomic<size_t> slots_ever_used = 0;
struct sigaction earlier_handler;
const auto kPageSize = static_cast<size_t>(sysconf(_SC_PAGESIZE));

Mapping* MappingAt(const std::byte* address) {
  for (Mapping& mapping : std::span(mappings).first(slots_ever_used)) {
    const std::byte* begin = mapping.begin;
    if (begin != nullptr && address >= begin && address < begin + mapping.size) return &mapping;
  }
  return nullptr;
}

// Any other fault happens again as this returns, and then finds the handler that was there before.
void OnBusError(int number, siginfo_t* info, void* /*context*/) {
  auto* address = static_cast<std::byte*>(info->si_addr);
  const bool was_sent = info->si_code <= 0;  // by kill() or raise(), so it will not happen again by itself
  Mapping* mapping = was_sent ? nullptr : MappingAt(address);
  if (mapping != nullptr) {
    mapping->has_failed = true;
    const size_t kept = (address - mapping->begin.load()) / kPageSize * kPageSize;
    if (mmap(mapping->begin.load() + kept, mapping->size - kept, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED) {
      return;
    }
  }
  sigaction(number, &earlier_handler, nullptr);
  if (was_sent) raise(number);
}

size_t Register(std::span<std::byte> bytes) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  struct sigaction ours{};
  ours.sa_sigaction = OnBusError;
  ours.sa_flags = SA_SIGINFO;
  struct sigaction before{};
  sigaction(SIGBUS, &ours, &before);
  if (before.sa_sigaction != OnBusError) earlier_handler = before;

  const size_t slot =
      std::ranges::find(mappings, nullptr, [](const Mapping& m) { return m.begin.load(); }) - mappings.begin();
  if (slot == mappings.size()) return slot;
  mappings[slot].size = bytes.size();
  mappings[slot].has_failed = false;
  mappings[slot].begin = bytes.data();
  slots_ever_used = std::max(slots_ever_used.load(), slot + 1);
  return slot;
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  void* address =
      descriptor_ < 0 || fstat(descriptor_, &opened_) != 0
          ? MAP_FAILED
          : mmap(nullptr, opened_.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor_, 0);
  int error = errno;
  if (address != MAP_FAILED) {
    bytes_ = {static_cast<std::byte*>(address), static_cast<size_t>(opened_.st_size)};
    slot_ = Register(bytes_);
    if (slot_ < mappings.size()) return;
    munmap(address, bytes_.size());
    error = EMFILE;
  }
  if (descriptor_ >= 0) close(descriptor_);
  if (error == ENOMEM) throw std::bad_alloc();
  Refuse(std::generic_category().message(error));
}

MappedFile::~MappedFile() {
  mappings[slot_].begin = nullptr;
  munmap(bytes_.data(), bytes_.size());
  close(descriptor_);
}

bool MappedFile::Read(uint64_t offset, std::span<std::byte> into) const {
  return pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset)) == std::ssize(into);
}

bool MappedFile::HasChanged() const {
  struct stat now{};
  return mappings[slot_].has_failed || fstat(descriptor_, &now) != 0 || now.st_size != opened_.st_size ||
         now.st_mtim.tv_sec != opened_.st_mtim.tv_sec || now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec;
}

void ReleasePages(std::span<const std::byte> bytes) {
  constexpr size_t kMappedAtOnce = size_t{2} << 20;  // at most, around the page that is read
  const Mapping* mapping = bytes.empty() ? nullptr : MappingAt(bytes.data());
  if (mapping == nullptr) return;
  const size_t offset = bytes.data() - mapping->begin.load();
  const size_t begin = offset / kMappedAtOnce * kMappedAtOnce;
  const size_t end =
      std::min((offset + bytes.size() + kMappedAtOnce - 1) / kMappedAtOnce * kMappedAtOnce, mapping->size.load());
  madvise(mapping->begin.load() + begin, end - begin, MADV_DONTNEED);
}

}  // namespace tsonnx::ir
