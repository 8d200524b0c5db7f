// libFuzzer's entry to the parser that TSONNX_PARSER names. Any input may be refused; none may crash, hang or leak.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>

#include "lib/archive/zip_directory.h"
#include "lib/program/axes.h"
#include "lib/program/failure.h"
#include "lib/program/input_spec.h"
#include "lib/pt2/expression.h"
#include "lib/pt2/program_reader.h"
#include "lib/torchscript/pickled_storages.h"

namespace tsonnx {
namespace {

template <typename Body>
void Refusable(const Body& body) {
  program::Catching(body).IgnoreError();
}

void ReadInput(std::string_view text) {
  Refusable([&] {
    std::vector<lowering::Argument> arguments = {program::ParseInputSpec(text)};
    program::RangesToText(arguments, program::RelateAxes(arguments, {}));
  });
}

void ReadAxes(std::string_view text) {
  Refusable([&] { program::ParseAxisFormula(text); });
  Refusable([&] { program::ParseRanges(text); });
  Refusable([&] { pt2::ParseExpression(text); });
}

void ReadProgram(std::string_view json) {
  const auto no_weights = [] { return std::map<std::string, at::Tensor>(); };
  Refusable([&] { pt2::ReadProgram({.json = json, .tensors = no_weights}, {}); });
}

void ReadIndex(std::string_view bytes) {
  static const std::string kPath = "/proc/self/fd/" + std::to_string(memfd_create("archive", 0));
  std::ofstream(kPath, std::ios::binary) << bytes;
  Refusable([] { archive::ReadZipDirectory(kPath); });
  Refusable([&] { torchscript::StoragesIn(bytes); });
}

}  // namespace
}  // namespace tsonnx

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tsonnx;
  static const std::map<std::string, void (*)(std::string_view)> kParsers = {
      {"input", ReadInput}, {"axes", ReadAxes}, {"program", ReadProgram}, {"index", ReadIndex}};
  static const char* const kName = std::getenv("TSONNX_PARSER");
  kParsers.at(kName != nullptr ? kName : "")({data, size});
  return 0;
}
