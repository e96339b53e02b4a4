#include "script/python.h"

#include <algorithm>

#include "base/text.h"
#include "script/arguments.h"
#include "script/holes.h"
#include "script/programs.h"
#include "script/python_walk.h"

namespace jobfit::script {
namespace {

/// Packages that keep to one CPU.
constexpr Text kSerialPackages =
    "__future__ abc argparse array base64 bisect bz2 click cmath collections configparser "
    "contextlib copy csv dataclasses datetime decimal enum fnmatch fractions functools gc glob "
    "gzip hashlib heapq io itertools json logging lzma math operator os pathlib pickle pprint "
    "random re resource shutil sqlite3 statistics string struct sys tarfile tempfile textwrap time "
    "toml tomllib tqdm typing warnings yaml zipfile zlib";
/// Packages that may use many CPUs, but no GPU and no other node.
constexpr Text kCpuPackages =
    "Bio PIL concurrent h5py joblib matplotlib multiprocessing networkx numpy pandas pysam scipy "
    "seaborn skimage sklearn statsmodels sympy threading";
/// Packages that may use a GPU, but reach other nodes only under a launcher.
constexpr Text kGpuPackages =
    "accelerate cudf cupy cv2 datasets flax jax keras lightgbm lightning mpi4py numba polars "
    "pytorch_lightning tensorflow torch torchaudio torchvision transformers xgboost";
constexpr Text kOtherFrameworks = "dask deepspeed horovod pyspark ray scanpy vllm xarray";
/// Of the first kind, those worth a mark.
constexpr Text kMarkedPackages = "sqlite3";

class PythonRun {
 public:
  PythonRun(Survey& survey, const Call& call) : survey_(survey), call_(call) {}

  void read() {
    identify(survey_, call_, true);
    find_entry();
    survey_.add_program(program_, call_);
    if (entry_.tree != nullptr) {
      source_ = gather_python(survey_, entry_, roots_, call_.folder);
      survey_.add_code(source_.digest);
    } else if (own_) {
      survey_.add_code(0);
      survey_.inputs[Traits::kInput].unknown = true;
    }
    // Each pass can work out more: first what is declared, then the files that the arguments lead
    // to, and then what the settings in those files lead to.
    std::optional<Invocation> settings(std::in_place, survey_, call_, prefix_);
    for (int pass = 0; pass < 3; ++pass) {
      facts_ = walk_python(survey_, call_, source_, *settings, arguments_);
      bind(settings.emplace(survey_, call_, prefix_));
      if (!settings->read_settings_files() && pass > 0) {
        break;
      }
    }
    note_needs(*settings);
    if (!settings->finish() && facts_.opens_unknown) {
      survey_.inputs[Traits::kInput].unknown = true;
    }
    survey_.ledger.incomplete = true;
  }

 private:
  void find_entry() {
    const auto& words = call_.words;
    size_t at = 1;
    while (at < words.size() && words[at].starts_with('-') &&
           !listed("- -c -m -um -uc", words[at])) {
      at += listed("-W -X", words[at]) ? 2 : 1;
    }
    const std::string first = at < words.size() ? words[at++] : "-";
    const bool valued = first.size() > 1 && first.front() == '-' && at < words.size();
    const std::string value = valued ? words[at++] : "";
    arguments_.assign(words.begin() + std::min(at, words.size()), words.end());
    roots_ = {call_.folder};
    const std::string more = call_.variable("PYTHONPATH").value_or("");
    for (const Text folder : split(more, ':')) {
      if (!folder.empty() && known(folder) && !is_public_path(fmt::format("{}/.", folder)) &&
          roots_.size() < 8) {
        roots_.push_back(path_from(call_.folder, folder));
      }
    }
    if (valued && first.back() == 'm') {
      find_module_entry(value);
    } else if (const std::string file = first == "-" ? call_.input_file
                                        : valued     ? ""
                                                     : first;
               !file.empty()) {
      prefix_ = base_name(file);
      program_ = "python " + prefix_;
      own_ = !is_public_path(file);
      survey_.check_input(call_, file);
      open_entry(file, survey_.locate(call_.folder, file));
      roots_.front() = folder_name(path_from(call_.folder, file));
    } else {
      prefix_ = "python";
      program_ = "python -c";
      const std::string code = valued ? value : call_.input_text.value_or(anything());
      entry_.tree = is_hole(code) ? nullptr : survey_.sources.trees.parse(Language::kPython, code);
    }
  }

  void find_module_entry(const std::string& name) {
    prefix_ = name;
    program_ = "python -m " + name;
    std::string path = find_module(survey_, roots_, name + ".__main__");
    path = path.empty() ? find_module(survey_, roots_, name) : path;
    own_ = !path.empty();
    open_entry(is_within(path, call_.folder) ? path.substr(call_.folder.size() + 1) : path, path);
  }

  void open_entry(const std::string& name, const std::string& path) {
    if (!own_) {
      return;
    }
    survey_.ledger.code.insert(path);
    const std::string* text = survey_.text_of(path);
    entry_ = {name, path,
              text != nullptr ? survey_.sources.trees.parse(Language::kPython, *text) : nullptr};
    if (entry_.tree == nullptr) {
      survey_.gap(call_.spot, fmt::format("{} could not be read", quote(name)));
    }
  }

  /// The declaration of an option, or of the operand at `place`.
  [[nodiscard]] const Declared* declaration(const Argument& argument, size_t place) const {
    const auto found = std::ranges::find_if(facts_.declared, [&](const Declared& each) {
      return argument.name.empty() ? each.spellings.empty() && place-- == 0
                                   : listed(each.spellings, argument.name);
    });
    return found == facts_.declared.end() ? nullptr : &*found;
  }

  void bind(Invocation& settings) const {
    settings.doubts_missing = true;
    std::string switches;
    for (const Declared& declared : facts_.declared) {
      switches += declared.sets ? declared.spellings : "";
    }
    size_t operands = 0;
    for (const Argument& argument : split_arguments(arguments_, nullptr, switches)) {
      const Declared* declared = declaration(argument, operands);
      const bool is_operand = argument.name.empty();
      operands += is_operand ? 1 : 0;
      Setting setting{is_operand ? fmt::format("arg{}", operands) : setting_name(argument.name),
                      argument.value.value_or("true")};
      setting.shown = declared != nullptr || argument.name.size() > 2;
      if (declared != nullptr) {
        setting.name = declared->name;
        setting.value = declared->sets.value_or(setting.value);
      } else if (!argument.value && setting.name.starts_with("no_") && !facts_.declared.empty()) {
        setting = {setting.name.substr(3), "false"};
      }
      setting.role =
          role_of(argument.name) == Role::kOutput ? Role::kOutput : role_of(setting.name);
      if ((setting.role == Role::kValue && (is_operand || argument.name.size() == 2)) ||
          (setting.role == Role::kInput && !looks_like_path(setting.value))) {
        setting.role = Role::kGuess;
      }
      setting.role = declared != nullptr ? declared->role.value_or(setting.role) : setting.role;
      settings.add(std::move(setting));
    }
    for (const Setting& setting : facts_.settings) {
      settings.add(setting);
    }
  }

  void note_needs(const Invocation& settings) {
    const bool whole = entry_.tree != nullptr && source_.whole && !facts_.spawns;
    bool serial = whole;
    bool cpu_only = whole;
    bool one_node = whole;
    for (const std::string& name : source_.packages) {
      const bool is_serial = listed(kSerialPackages, name);
      const bool is_cpu = is_serial || listed(kCpuPackages, name);
      const bool is_local = is_cpu || listed(kGpuPackages, name);
      serial = serial && is_serial;
      cpu_only = cpu_only && is_cpu;
      one_node = one_node && is_local;
      if ((is_local && !is_serial) || listed(kOtherFrameworks, name) ||
          listed(kMarkedPackages, name)) {
        survey_.add_mark("import " + name);
      }
    }
    Signs& signs = survey_.signs;
    signs.may_use_cpus = signs.may_use_cpus || !serial;
    signs.may_use_gpu = signs.may_use_gpu || !cpu_only;
    signs.may_use_nodes = signs.may_use_nodes || !one_node;
    note_thread_variables(survey_, call_, !serial);
    if (call_.manner.sure && facts_.threads) {
      raise_demand(signs.threads, *facts_.threads);
    }
    if (call_.manner.sure && facts_.needs_gpu && !facts_.probes_gpu) {
      raise_demand(signs.needs_gpu, *facts_.needs_gpu);
    }
    for (const char* name :
         {"num_workers", "n_jobs", "threads", "num_threads", "device", "accelerator"}) {
      const Setting* setting = settings.find(name);
      if (setting != nullptr && setting->rank >= Rank::kFile &&
          (!facts_.probes_gpu || names_threads(name))) {
        note_demands(survey_, call_, name, setting->value);
      }
    }
  }

  Survey& survey_;
  const Call& call_;
  std::string program_;
  std::string prefix_;
  bool own_ = true;
  std::vector<std::string> arguments_;
  /// Where its imports are looked for.
  std::vector<std::string> roots_;
  PythonModule entry_;
  PythonSource source_;
  PythonFacts facts_;
};

}  // namespace

void read_python(Survey& survey, const Call& call) {
  PythonRun(survey, call).read();
}

}  // namespace jobfit::script
