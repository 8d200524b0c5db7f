#include <tsonnx/export.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "lib/api/convert.h"

namespace tsonnx::cli {
namespace {

namespace fs = std::filesystem;

// What an earlier run has left there would pass for stages of this one.
void RemoveDumps(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != 2 || name[2] != '-' || !name.ends_with(".txt") ||
        !entry.is_regular_file())
      continue;
    std::string bracket;
    std::string field;
    if (std::ifstream(entry.path()) >> bracket >> field && bracket == "<" && field == "ir_version:")
      fs::remove(entry.path());
  }
}

}  // namespace

ExportOptions OptionsFrom(const Flags& flags) {
  ExportOptions options{.method = flags.method,
                        .output_names = flags.output_names,
                        .export_params = flags.export_params,
                        .keep_initializers_as_inputs = flags.keep_initializers_as_inputs,
                        .fold_weights = flags.fold_weights,
                        .optimize = flags.optimize,
                        .stft_as_convolution = flags.stft_as_convolution,
                        .strict = flags.strict,
                        .source_lines = flags.source_lines,
                        .mode = flags.mode,
                        .metadata = flags.metadata,
                        .target = flags.target,
                        .without = flags.without,
                        .precision = flags.precision,
                        .quantize = flags.quantize,
                        .state = flags.state,
                        .extra_files = flags.extra_files,
                        .cut_at = flags.cut_at,
                        .outputs = flags.outputs};
  options.opset = flags.opset.value_or(api::DefaultOpset(options));
  for (const std::string& spec : flags.inputs) options.inputs.push_back(Input::Spec(spec));
  if (flags.dump) {
    options.dump = [folder = fs::path(*flags.dump), count = 0](std::string_view stage, std::string_view text) mutable {
      fs::create_directories(folder);
      if (count == 0) RemoveDumps(folder);
      const fs::path path = folder / absl::StrFormat("%02d-%s.txt", count++, stage);
      ir::Require((std::ofstream(path) << text << std::flush).good(), "cannot write '", path.string(), "'");
    };
  }
  return options;
}

}  // namespace tsonnx::cli
