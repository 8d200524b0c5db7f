#include "lib/verify/streaming.h"

#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "lib/aten/aten_bridge.h"
#include "lib/aten/errors.h"
#include "lib/lowering/state_ports.h"
#include "lib/program/failure.h"
#include "lib/serialize/state_file.h"

namespace tsonnx::verify {

std::vector<std::vector<program::Sizes>> Streaming::Histories(const program::Sizes& sizes) {
  const std::optional<program::Sizes> last = std::exchange(last_sizes_, sizes);
  if (!last) return {{}};
  return {{*last, *last, sizes}, {sizes, sizes, sizes}, {}};
}

void Streaming::Feed(const program::Feeds& state, program::Sample& sample) const {
  const std::vector<program::Parameter>& parameters = program_.interface().parameters;
  for (const auto& [name, value] : state) {
    sample.feeds[name] = value;
    const auto parameter = std::ranges::find(parameters, name, &program::Parameter::name);
    if (parameter != parameters.end()) sample.arguments.at(parameter - parameters.begin()) = value.deepcopy();
  }
}

c10::IValue Streaming::Expect(const std::vector<program::Sizes>& earlier, program::Sample& sample) const {
  constexpr std::array kFillings = {program::Filling::kExample, program::Filling::kResampled, program::Filling::kTiled};
  std::vector<program::Program::Arguments> calls;
  program::Feeds state = first_state_;
  for (const program::Sizes& sizes : earlier) {
    program::Sample before = MakeSample(program_.interface(), inputs_, sizes, kFillings.at(calls.size()));
    Feed(state, before);
    const auto outputs = program::Catching([&] { return session_.Run(before.feeds); });
    if (!outputs.ok()) {
      sample = std::move(before);
      break;
    }
    calls.push_back(std::move(before.arguments));
    for (const auto& [name, value] : *outputs) {
      const std::string input(absl::StripPrefix(name, lowering::kNextPrefix));
      if (state.contains(input)) state[input] = value;
    }
  }
  Feed(state, sample);
  calls.push_back(std::move(sample.arguments));
  return program_.RunInARow(std::move(calls));
}

program::Feeds ReadStateFile(const std::filesystem::path& model) {
  const std::filesystem::path path = serialize::StatePath(model);
  std::ifstream file(path, std::ios::binary);
  ir::Require(file.is_open(), "the file has state, but '", path.string(), "' with its first values cannot be read");
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  try {
    uint64_t length = 0;
    bytes.copy(reinterpret_cast<char*>(&length), sizeof length);
    nlohmann::json header = nlohmann::json::parse(bytes.substr(sizeof length, length));
    header.erase("__metadata__");
    program::Feeds state;
    for (const auto& [name, entry] : header.items()) {
      auto dtype = ir::DType::kBool;
      while (dtype < ir::DType::kFloat64 && serialize::SafetensorsName(dtype) != entry.at("dtype").get<std::string>())
        dtype = static_cast<ir::DType>(static_cast<int>(dtype) + 1);
      ir::Require(serialize::SafetensorsName(dtype) == entry.at("dtype").get<std::string>(), "'", name,
                  "' has an unknown dtype");
      const at::Tensor tensor = at::empty(entry.at("shape").get<std::vector<int64_t>>(), aten::ToAten(dtype));
      const size_t start = sizeof length + length + entry.at("data_offsets").at(0).get<size_t>();
      ir::Require(bytes.copy(static_cast<char*>(tensor.data_ptr()), tensor.nbytes(), start) == tensor.nbytes(),
                  "it is truncated");
      state[name] = tensor;
    }
    return state;
  } catch (const std::exception& error) {
    ir::Refuse("cannot read '", path.string(), "': ", aten::Summarize(error));
  }
}

}  // namespace tsonnx::verify
