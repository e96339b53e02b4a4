// The parser against the real sbatch, on generated calls. --gtest_random_seed=N tries others.

#include <cmath>

#include "slurm/made_up_scripts.h"
#include "support/lab.h"

namespace jobfit::script {
namespace {

/// A job, or a component of one, as squeue shows it.
struct Recorded {
  std::map<std::string, std::string> fields;
  int64_t elements = 0;

  /// A count in the allocation or, for a pending job, the request. Memory is in bytes.
  [[nodiscard]] int64_t tres(std::string_view name) const {
    for (std::string_view entry : split(fields.at("tres-alloc"), ',')) {
      if (take_until(entry, '=') == name) {
        const auto multiple = size_multiple(entry.back());
        entry.remove_suffix(multiple ? 1 : 0);
        return std::llround(*parse_real(entry) * amount(multiple.value_or(1)));
      }
    }
    return 0;
  }
};

struct Answer {
  /// What sbatch printed.
  std::string said;
  /// None if it refused.
  std::vector<Recorded> components;
};

constexpr int kPartitions = 250;
constexpr int64_t kDefaultMemoryPerCpu = 256 * kMiB;

std::string command_of(const Call& call) {
  std::string line;
  for (const auto& [name, value] : call.variables) {
    line += fmt::format("{}={} ", name, shell_word(value));
  }
  line += "sbatch";
  for (const std::string& argument : call.arguments) {
    line += " " + shell_word(argument);
  }
  return line + " job.sh";
}

Result<std::vector<Submission>> read_call(Call call) {
  call.arguments.emplace_back("job.sh");
  TRY_ASSIGN(const CommandLine command_line, parse_command_line(call.arguments));
  return resolve(command_line, call.text, [&](const char* name) {
    return call.variables.contains(name) ? std::optional(call.variables[name]) : std::nullopt;
  });
}

/// The cluster has a thousand large nodes that are never powered up: Slurm allocates them all the
/// same, and the job waits as CONFIGURING. No limit is enforced.
class Parser : public LabTest {
 protected:
  void prepare() override {
    write_etc("slurm/gres.conf", root.output({"cat", "/etc/slurm/gres.conf"}) +
                                     "NodeName=c[1-1000] Name=gpu Type=a100 File=/dev/gpu[0-15]\n");
    std::string cloud =
        "NodeName=c[1-1000] State=CLOUD CPUs=64 SocketsPerBoard=2 CoresPerSocket=32 "
        "ThreadsPerCore=1 "
        "RealMemory=1000000 Gres=gpu:a100:16 Features=fast,big\n"
        "PartitionName=DEFAULT Nodes=c[1-9] DefaultTime=777\nPartitionName=one "
        "Default=YES\nPartitionName=two\n";
    for (int number = 0; number < kPartitions; ++number) {
      cloud +=
          fmt::format("PartitionName=p{} Nodes=c[{}-{}]\n", number, 4 * number + 1, 4 * number + 4);
    }
    write_etc("slurm/extra.conf", cloud);
    configure({"AccountingStorageEnforce", "PartitionName=cpu Nodes=n[1-2]", "SuspendTime=3600",
               "SuspendProgram=/bin/true", "ResumeProgram=/bin/true", "ResumeTimeout=3600"});
    // The controller has read them, and they would slow every sbatch.
    write_etc("slurm/extra.conf", "");
  }

  static ScriptMaker maker() { return ScriptMaker(GTEST_FLAG_GET(random_seed)); }

  /// What sbatch printed for each call, on one line.
  std::vector<std::string> submit_all(const std::vector<Call>& calls) {
    std::string commands;
    for (const Call& call : calls) {
      commands += fmt::format("printf %s {} >job.sh; {} 2>&1 </dev/null | tr '\\n' ' '; echo\n",
                              shell_word(call.text), command_of(call));
    }
    const std::string output = alice.output({"bash"}, commands);
    const auto lines = split(output, '\n');
    return {lines.begin(), lines.end() - 1};
  }

  std::vector<Answer> answers_to(const std::vector<std::string>& said) {
    const Words names = {"ArrayJobID", "HetJobID", "HetJobOffset", "Name",      "Account",
                         "Partition",  "QOS",      "Feature",      "TimeLimit", "tres-alloc",
                         "State",      "Reason",   "ArrayTaskID"};
    const std::string listing =
        root.output({"squeue", "-hr", "--noconvert", "-O", join(names, ":|,") + ":|"});
    std::map<std::string, std::map<std::string, Recorded>> jobs;
    for (std::string_view line : split(trim(listing), '\n')) {
      std::map<std::string, std::string> fields;
      for (const std::string& name : names) {
        fields[name] = take_until(line, '|');
      }
      const std::string id = fields[fields["HetJobID"] == "N/A" ? "ArrayJobID" : "HetJobID"];
      Recorded& job = jobs[id][fields["HetJobOffset"]];
      job.elements += fields["ArrayTaskID"] == "N/A" ? 0 : 1;
      job.fields = fields;
    }
    std::vector<Answer> answers;
    for (const std::string& text : said) {
      Answer& answer = answers.emplace_back(Answer{text});
      if (const size_t at = text.find("Submitted batch job"); at != std::string::npos) {
        for (const auto& [offset, job] : jobs.at(job_id_in(text.substr(at)))) {
          answer.components.push_back(job);
        }
      }
    }
    return answers;
  }

  using Compare = void (*)(const Submission&, const Recorded&);

  /// jobfit may take a call that sbatch refuses only with one of `unimitated` in its message.
  /// Returns how many calls both took.
  static int compare_all(const std::vector<Call>& calls, const std::vector<Answer>& answers,
                         const Words& unimitated, Compare compare) {
    std::map<std::string, int> tally;
    for (size_t index = 0; index < calls.size(); ++index) {
      const Answer& slurm = answers.at(index);
      const auto ours = read_call(calls[index]);
      SCOPED_TRACE(fmt::format("\n{}\n{}Slurm: {}\njobfit: {}", command_of(calls[index]),
                               calls[index].text, slurm.said, summary(ours)));
      if (slurm.components.empty()) {
        const auto excuse = std::ranges::find_if(unimitated, [&](const std::string& text) {
          return slurm.said.find(text) != std::string::npos;
        });
        EXPECT_TRUE(!ours.ok() || excuse != unimitated.end()) << "only sbatch refuses";
        ++tally[ours.ok() ? "only sbatch refuses" : "both refuse"];
      } else if (slurm.said.find("Failed to add generated GRES") != std::string::npos) {
        // With too few tasks for --ntasks-per-gpu, sbatch prints an error and submits with no GPU.
        EXPECT_FALSE(ours.ok());
        ++tally["only jobfit refuses"];
      } else if (!ours.ok() || ours->size() != slurm.components.size()) {
        ADD_FAILURE() << "sbatch made " << slurm.components.size() << " components";
      } else {
        ++tally["both take"];
        for (size_t part = 0; part < ours->size(); ++part) {
          compare((*ours)[part], slurm.components[part]);
        }
      }
    }
    std::cout << testing::PrintToString(tally) << '\n';
    return tally["both take"];
  }
};

void compare_memory(const Submission& ours, const Recorded& slurm) {
  if (!ours.whole_node_memory) {
    const Bytes usual(*ours.request.cpus * kDefaultMemoryPerCpu);
    EXPECT_EQ(ours.request.memory.value_or(usual).count(), slurm.tres("mem"));
  }
}

void compare_held(const Submission& ours, const Recorded& slurm) {
  const Request& request = ours.request;
  const auto given = [](const std::string& text, const char* usual) {
    return text.empty() ? usual : text;
  };
  EXPECT_EQ(request.name, slurm.fields.at("Name"));
  EXPECT_EQ(given(request.account, "physics"), slurm.fields.at("Account"));
  EXPECT_EQ(given(request.partition, "one"), slurm.fields.at("Partition"));
  EXPECT_EQ(given(request.qos, "normal"), slurm.fields.at("QOS"));
  EXPECT_EQ(given(request.features, "(null)"), slurm.fields.at("Feature"));
  const std::string& limit = slurm.fields.at("TimeLimit");
  EXPECT_EQ(request.time_limit,
            limit == "12:57:00" ? std::nullopt : must(parse_time_option(limit)));
  EXPECT_EQ(ours.array_elements, slurm.elements);
  EXPECT_EQ(request.nodes, slurm.tres("node"));
  EXPECT_EQ(request.cpus, slurm.tres("cpu"));
  compare_memory(ours, slurm);
}

// A held job's totals are the controller's first guess, which is wrong for many mixes of options.
// So the counts here are the plain ones, and the next test has the rest.
TEST_F(Parser, ReadsOptionsAsSbatchDoes) {
  const std::vector<Choice> choices = {
      {"job-name",
       {"plain", "two words", "a#b", "it's", "say \"hi\"", "back\\slash", "$HOME", "-x", "é",
        "a=b"}},
      {"time",
       {"5", "90:30", "1:02:03", "1-2", "1-2:30", "2-0:0:1", "0", "UNLIMITED", "0:01", "100:00:00",
        "1h"}},
      {"mem", {"100", "2G", "1500K", "3g", "200MB", "0", "1.5G"}},
      {"mem-per-cpu", {"50", "1G"}},
      {"cpus-per-task", {"1", "2", "4", "+3", "08"}},
      {"ntasks", {"1", "2", "3", "6"}},
      {"nodes", {"1", "1-1"}},
      {"partition", {"one", "two", "one,two"}},
      {"account", {"physics"}},
      {"qos", {"normal", "long"}},
      {"constraint", {"fast", "fast&big"}},
      {"array", {"1-3", "0-9:4%2", "1,1,5"}},
      {"comment", {"hetjob-like", "--mem=9G", "x y"}},
      {"output", {"%j.out", "/dev/null"}},
      {"requeue"},
      {"ignore-pbs"},
  };
  const Words oddities = {"",
                          "  \t",
                          "# a comment",
                          "echo here the directives end",
                          " #SBATCH -t 11",
                          "##SBATCH -t 12",
                          "# SBATCH -t 13",
                          "#sbatch -t 14",
                          "#SBATCH-t 15",
                          "#SLURM -t 16",
                          "#SBATCH",
                          "#SBATCH hetjob",
                          "#SBATCH hetjob",
                          "#SBATCH -t\n#SBATCH 17",
                          "#SBATCH -Ht18",
                          "#SBATCH -t 19 stray",
                          "#SBATCH --time = 20",
                          "#SBATCH -J 'open",
                          "#SBATCH --tmie=21",
                          "#PBS -N pbs",
                          "#PBS -l walltime=01:30:00,mem=3gb",
                          "#PBS -q two",
                          "#BSUB -J lsf",
                          "#BSUB -W 22"};
  std::vector<Call> calls(300);
  std::ranges::generate(calls, [&, scripts = maker()]() mutable {
    Call call = scripts.varied(choices, oddities);
    call.arguments.insert(call.arguments.begin(), "--hold");
    return call;
  });
  // Slurm 22.05 ends a word at an escaped space, and takes the rest for a stray word.
  const Words unimitated =
      slurm_version() < 2411 ? Words{"found in batch script: y ", "found in batch script: \"hi\" ",
                                     "found in batch script: words "}
                             : Words{};
  EXPECT_GT(compare_all(calls, answers_to(submit_all(calls)), unimitated, compare_held), 150);
}

void compare_allocated(const Submission& ours, const Recorded& slurm) {
  SCOPED_TRACE(slurm.fields.at("tres-alloc"));
  const Request& request = ours.request;
  const auto has = [&](const char* name) { return ours.find(name) != nullptr; };
  // Slurm 24.11 leaves a few overcommitted jobs pending on these nodes. Their request is compared.
  ASSERT_TRUE(slurm.fields.at("State") == "CONFIGURING" || has("overcommit"))
      << slurm.fields.at("Reason");
  // jobfit gives the least that the options allow, and Slurm may choose more nodes than that.
  if (!ours.nodes_fixed && request.nodes < slurm.tres("node")) {
    EXPECT_TRUE((has("overcommit") && request.gpus > 0) || request.cpus <= slurm.tres("cpu"));
    EXPECT_LE(request.gpus, slurm.tres("gres/gpu"));
    return;
  }
  EXPECT_EQ(request.nodes, slurm.tres("node"));
  EXPECT_EQ(request.gpus, slurm.tres("gres/gpu"));
  // The CPUs of these two mixes depend on the release, which jobfit does not know.
  if ((has("overcommit") && request.gpus > 0) ||
      (has("ntasks-per-gpu") && !has("ntasks") && !has("gpus") && !has("gres") &&
       !has("gpus-per-node"))) {
    return;
  }
  // So do those of these two, of which jobfit gives the fewer.
  if ((has("gpus") && has("ntasks") && has("ntasks-per-node")) ||
      (has("mincpus") && (has("overcommit") || has("ntasks") || has("ntasks-per-node") ||
                          has("ntasks-per-gpu") || has("gpus-per-task")))) {
    EXPECT_LE(request.cpus, slurm.tres("cpu"));
    return;
  }
  EXPECT_EQ(request.cpus, slurm.tres("cpu"));
  compare_memory(ours, slurm);
}

TEST_F(Parser, AddsUpWhatSlurmAllocates) {
  const std::vector<Choice> choices = {
      {"nodes", {"1", "2", "3", "2-4"}},
      {"nodes", {"1", "2"}},
      {"ntasks", {"1", "2", "4", "6"}},
      {"ntasks-per-node", {"1", "2", "4"}},
      {"cpus-per-task", {"1", "2", "3"}},
      {"mincpus", {"4"}},
      {"overcommit"},
      {"gres", {"gpu", "gpu:2", "gpu:a100:2"}},
      {"gpus", {"2", "4"}},
      {"gpus-per-node", {"1", "2"}},
      {"gpus-per-task", {"1", "2"}},
      {"ntasks-per-gpu", {"2"}},
      {"cpus-per-gpu", {"2", "3"}},
      {"mem", {"1G"}},
      {"mem-per-cpu", {"100M"}},
      {"mem-per-gpu", {"2G"}},
  };
  // Each job has a partition to itself, so that none shapes another's allocation.
  std::vector<Call> calls;
  for (ScriptMaker scripts = maker(); calls.size() < kPartitions;) {
    calls.push_back(scripts.plain(choices));
    calls.back().arguments = {fmt::format("--partition=p{}", calls.size() - 1)};
  }
  const auto said = submit_all(calls);
  eventually("the scheduler has tried every job", [&] {
    return root.output({"squeue", "-ht", "PENDING", "-o", "%r"}).find("None") == std::string::npos;
  });
  // Refusals by the controller that jobfit does not foresee. Slurm 22.05 takes the last three.
  Words unimitated = {"Requested node configuration is not available", "tasks per node differ"};
  if (slurm_version() > 2205) {
    unimitated.insert(unimitated.end(), {"but did not request any GPU", "--gpus < -N",
                                         "used without either --gpus or -n"});
  }
  EXPECT_GT(compare_all(calls, answers_to(said), unimitated, compare_allocated), 125);
}

}  // namespace
}  // namespace jobfit::script
