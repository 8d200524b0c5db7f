#include "lib/torchscript/source_map.h"

#include <absl/container/flat_hash_map.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <map>
#include <mutex>

#include "lib/program/arguments.h"

namespace tsonnx::torchscript {
namespace {

// The record is a tuple of (offset, ((text, file, first line), start, end), ...). Newer ones begin with a table of
// strings; a text is then a list of positions in it, and so is a file one position.
class SourceMap : public torch::jit::SourceRangeUnpickler {
 public:
  explicit SourceMap(std::string pickle) : pickle_(std::move(pickle)) {}

  std::optional<torch::jit::SourceRange> findSourceRangeThatGenerated(const torch::jit::SourceRange& printed) override {
    std::call_once(is_read_, [this] { Read(); });
    const auto after = ranges_.upper_bound(printed.start());
    return after == ranges_.begin() ? std::nullopt : std::optional(std::prev(after)->second);
  }

 private:
  using Items = std::vector<c10::IValue>;

  void Read() {
    Items entries = program::Items(torch::jit::unpickle(pickle_.data(), pickle_.size()));
    Items strings;
    if (entries.size() == 3 && entries.front().isString()) {
      strings = program::Items(entries[1]);
      entries = program::Items(entries[2]);
    }
    absl::flat_hash_map<const void*, std::shared_ptr<torch::jit::Source>> sources;
    for (const c10::IValue& entry : entries) {
      const Items fields = program::Items(entry);
      const Items range = program::Items(fields.at(1));
      std::shared_ptr<torch::jit::Source>& source = sources[range.at(0).internalToPointer()];
      if (source == nullptr) source = ToSource(program::Items(range[0]), strings);
      ranges_.insert_or_assign(fields[0].toInt(),
                               torch::jit::SourceRange(source, range.at(1).toInt(), range.at(2).toInt()));
    }
  }

  static std::shared_ptr<torch::jit::Source> ToSource(const Items& fields, const Items& strings) {
    const auto string = [&](const c10::IValue& item) {
      return (item.isInt() ? strings.at(item.toInt()) : item).toStringRef();
    };
    std::string text;
    for (const c10::IValue& piece : fields.at(0).isString() ? Items{fields[0]} : program::Items(fields[0]))
      text += string(piece);
    return std::make_shared<torch::jit::Source>(std::string_view(text),
                                                fields.at(1).isNone() ? std::nullopt : std::optional(string(fields[1])),
                                                fields.at(2).toInt());
  }

  std::string pickle_;
  std::once_flag is_read_;
  std::map<size_t, torch::jit::SourceRange> ranges_;
};

}  // namespace

std::shared_ptr<torch::jit::SourceRangeUnpickler> SourceMapFrom(std::string pickle) {
  return std::make_shared<SourceMap>(std::move(pickle));
}

}  // namespace tsonnx::torchscript
