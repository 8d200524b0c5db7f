#include "lib/torchscript/pickled_storages.h"

#include <c10/core/ScalarType.h>
#include <torch/csrc/jit/serialization/pickler.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace tsonnx::torchscript {
namespace {

// A string, a class name or an integer.
struct Atom {
  std::string_view text;
  uint64_t number = 0;
};

size_t ElementSize(std::string_view storage_class) {
  for (int code = 0; code < static_cast<int>(c10::ScalarType::Undefined); ++code) {
    const auto type = static_cast<c10::ScalarType>(code);
    if (storage_class == absl::StrCat(c10::toString(type), "Storage")) return c10::elementSize(type);
  }
  return 0;
}

// A storage is the tuple ("storage", class, key, device, elements), so the last four atoms are all that matters.
class Scanner {
 public:
  explicit Scanner(std::string_view pickle) : rest_(pickle) {}

  std::vector<PickledStorage> Run() && {
    while (!rest_.empty()) Step(static_cast<torch::jit::PickleOpCode>(Number(1)));
    return std::move(storages_);
  }

 private:
  void Step(torch::jit::PickleOpCode code) {
    using enum torch::jit::PickleOpCode;
    switch (code) {
      case PROTO:
      case BININT1:
        return Push({.number = Number(1)});
      case BININT2:
        return Push({.number = Number(2)});
      case BININT:
        return Push({.number = Number(4)});
      case BINFLOAT:
        return Push({.number = Number(8)});
      case LONG1:
        return Push({.number = Number(Number(1))});
      case BINUNICODE:
        return Push({.text = Bytes(Number(4))});
      case BINUNICODE8:
        return Push({.text = Bytes(Number(8))});
      case GLOBAL:
        Line();  // the module
        return Push({.text = Line()});
      case BINPUT:
      case LONG_BINPUT:
        memo_[Number(code == BINPUT ? 1 : 4)] = recent_.back();
        return;
      case BINGET:
      case LONG_BINGET:
        return Push(memo_[Number(code == BINGET ? 1 : 4)]);
      case BINPERSID:
        return AddStorage();
      default:
        return;  // the others that libtorch reads have no operand
    }
  }

  void AddStorage() {
    const auto& [type, key, device, elements] = recent_;
    const size_t element_size = ElementSize(type.text);
    if (element_size == 0 || device.text == "meta") return;
    storages_.push_back({std::string(key.text), elements.number, element_size});
  }

  void Push(Atom atom) { *std::shift_left(recent_.begin(), recent_.end(), 1) = atom; }

  std::string_view Bytes(size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view Line() {
    const std::string_view line = Bytes(rest_.find('\n'));
    Bytes(1);
    return line;
  }

  uint64_t Number(size_t size) {
    const std::string_view bytes = Bytes(size);
    uint64_t number = 0;
    std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
    return number;
  }

  std::string_view rest_;
  std::array<Atom, 4> recent_;
  absl::flat_hash_map<uint64_t, Atom> memo_;
  std::vector<PickledStorage> storages_;
};

}  // namespace

std::vector<PickledStorage> StoragesIn(std::string_view pickle) { return Scanner(pickle).Run(); }

}  // namespace tsonnx::torchscript
