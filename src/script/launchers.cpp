#include "script/launchers.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/chores.h"
#include "script/holes.h"
#include "script/option_table.h"
#include "script/programs.h"

namespace jobfit::script {
namespace {

enum class Kind {
  kPlain,
  /// It starts copies of the command, perhaps on other nodes.
  kSpreads,
  /// The same for a Python file or module.
  kSpreadsPython,
  kContainer,
  kEnvironment,
};

struct Launcher {
  Text names;
  /// One of these must follow the name.
  Text subcommands;
  Kind kind = Kind::kPlain;
  /// The options that take the next word. Any option takes a number.
  Text valued;
  /// Those that give the number of copies or, for an environment, its name.
  Text telling;
  /// The operands before the command.
  size_t operands = 0;
};
constexpr auto kLaunchers = std::to_array<Launcher>({
    {"exec command builtin nohup setsid nice ionice stdbuf", "", Kind::kPlain, "-a"},
    {"env", "", Kind::kPlain, "-u -C --unset"},
    {"time", "", Kind::kPlain, "-f -o --format --output"},
    {"timeout", "", Kind::kPlain, "-s -k --signal --kill-after", "", 1},
    {"taskset flock", "", Kind::kPlain, "", "", 1},
    {"numactl", "", Kind::kPlain, "-N -m -C -i"},
    {"xvfb-run", "", Kind::kPlain, "-s"},
    {"jobfit", "run profile", Kind::kPlain, "--db --server --name --interval --output -o"},
    {"srun", "", Kind::kSpreads,
     "-A -C -D -e -G -i -J -m -o -p -t -w -x --mpi --cpu-bind --cpu_bind --container-image "
     "--container-mounts --container-workdir --container-name",
     "-n --ntasks"},
    {"mpirun mpiexec mpiexec.hydra mpirun.openmpi orterun aprun ibrun", "", Kind::kSpreads,
     "-x -H -f -host --host -hosts -hostfile --hostfile -machinefile --machinefile -wdir --wdir "
     "--map-by -map-by --bind-to -bind-to --rank-by -bootstrap --prefix",
     "-n -np --np"},
    {"torchrun deepspeed", "", Kind::kSpreadsPython, "",
     "--nproc_per_node --nproc-per-node --num_gpus"},
    {"accelerate", "launch", Kind::kSpreadsPython, "", "--num_processes --num-processes"},
    {"apptainer singularity", "exec run", Kind::kContainer,
     "-B -H -o -W -S --bind --home --overlay --workdir --pwd --cwd --env --env-file --mount --app",
     "", 1},
    {kConda, "run", Kind::kEnvironment, "-n -p --name --prefix --cwd", "-n -p --name --prefix"},
    {"uv poetry pixi pipenv", "run", Kind::kEnvironment,
     "-p -e --python --with --project --directory --extra --group --environment"},
});
/// Open MPI's and MPICH's options with two values.
constexpr Text kPairs = "-mca --mca -genv -env";
constexpr Text kTorchModules = "torch.distributed.run torch.distributed.launch";

class Unwrapper {
 public:
  Unwrapper(Survey& survey, Call& call, const Launcher& launcher)
      : survey_(survey), call_(call), launcher_(launcher), words_(call.words) {}

  void unwrap(std::vector<std::string>& settings) {
    at_ = launcher_.subcommands.empty() ? 1 : 2;
    const bool python = launcher_.kind == Kind::kSpreadsPython;
    while (at_ < words_.size() && !(python && is_python(words_[at_]))) {
      const std::string& word = words_[at_];
      if (word == "--") {
        ++at_;
        break;
      }
      if (word.starts_with('-') || python) {
        take_option();
      } else if (words_[0].ends_with("env") && word.find('=') != Text::npos) {
        settings.push_back(words_[at_++]);
      } else {
        break;
      }
    }
    at_ = std::min(at_ + launcher_.operands, words_.size());
    const bool runs_image = launcher_.kind == Kind::kContainer && words_[1] == "run";
    if (launcher_.kind == Kind::kContainer) {
      enter(words_[at_ - 1]);
    }
    words_.erase(words_.begin(), words_.begin() + at_ - (runs_image ? 1 : 0));
    if (runs_image) {
      words_[0] = base_name(words_[0]);
    } else if (!words_.empty() &&
               (python || (launcher_.kind == Kind::kEnvironment && is_python(words_[0])))) {
      words_[0] = words_[0] == "--module" ? "-m" : words_[0];
      words_.insert(words_.begin(), "python");
    }
    survey_.environment_changed =
        survey_.environment_changed || python || launcher_.kind == Kind::kEnvironment;
    if (python || launcher_.kind == Kind::kSpreads) {
      survey_.signs.may_use_nodes = survey_.signs.may_use_cpus = true;
    }
  }

 private:
  static bool is_python(Text word) {
    return word.ends_with(".py") || word == "-m" || word == "--module";
  }

  void enter(const std::string& image) {
    survey_.add_mark(fmt::format("image {}", base_name(image)));
    call_.manner.contained = survey_.signs.may_use_gpu = true;
  }

  [[nodiscard]] bool takes_next(Text name) const {
    const OptionSpec* spec = words_[0].ends_with("srun") && name.starts_with("--")
                                 ? find_sbatch_option(name.substr(2))
                                 : nullptr;
    const Text next = words_[at_];
    return listed(launcher_.valued, name) || listed(launcher_.telling, name) ||
           (spec != nullptr && needs_value(spec->takes)) ||
           (launcher_.operands == 0 &&
            (parse_real(next) || (is_hole(next) && !has(next, Hole::kAnything))));
  }

  void take_option() {
    const std::string& word = words_[at_++];
    const bool joined =
        word.size() > 2 && word[0] == '-' && (is_digit(word[2]) || !known(word.substr(2, 1)));
    const std::string name = word.substr(0, joined ? 2 : word.find('='));
    std::string value = word.substr(std::min(name.size() + (joined ? 0 : 1), word.size()));
    if (listed(kPairs, name)) {
      at_ += 2;
    } else if (name == word && at_ < words_.size() && takes_next(name)) {
      value = words_[at_++];
    }
    if (name == "--container-image") {
      enter(value);
    } else if (listed("-D -C --chdir -wdir --wdir --cwd --pwd --directory", name) &&
               (name != "-C" || words_[0].ends_with("env"))) {
      call_.folder = path_from(call_.folder, value);
    } else if (listed(launcher_.telling, name) && launcher_.kind == Kind::kEnvironment) {
      survey_.add_mark(fmt::format("environment {}", base_name(value)));
    } else if (listed(launcher_.telling, name)) {
      Survey::add_figure(survey_.traits, "ranks", parse_amount(value));
    }
  }

  Survey& survey_;
  Call& call_;
  const Launcher& launcher_;
  std::vector<std::string>& words_;
  size_t at_ = 0;
};

const Launcher* find_launcher(Text name, Text next) {
  const auto* found = std::ranges::find_if(kLaunchers, [&](const Launcher& each) {
    return listed(each.names, name) && (each.subcommands.empty() || listed(each.subcommands, next));
  });
  return found == kLaunchers.end() ? nullptr : found;
}

}  // namespace

bool is_launcher(Text name, Text next) {
  return find_launcher(name, next) != nullptr;
}

bool spreads(Text name) {
  return std::ranges::any_of(kLaunchers, [&](const Launcher& each) {
    return each.kind == Kind::kSpreads && listed(each.names, name);
  });
}

bool take_launcher(Survey& survey, Call& call, std::vector<std::string>& settings) {
  auto& words = call.words;
  if (const auto module = std::ranges::find(words, "-m"); program_name(words[0]) == "python" &&
                                                          words.end() - module > 1 &&
                                                          listed(kTorchModules, module[1])) {
    words.erase(words.begin(), module + 1);
    words[0] = "torchrun";
  }
  const Launcher* launcher =
      find_launcher(base_name(words[0]), words.size() > 1 ? Text(words[1]) : "");
  if (launcher != nullptr) {
    Unwrapper(survey, call, *launcher).unwrap(settings);
  }
  return launcher != nullptr;
}

}  // namespace jobfit::script
