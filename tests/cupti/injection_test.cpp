// The real libjobfit-cupti.so in a program that loads it as the driver does, with a scripted CUPTI.

#include <sys/stat.h>

#include <csignal>

#include "cupti/trace_file.h"
#include "formats/cuda_trace.h"
#include "support/command.h"
#include "support/eventually.h"
#include "support/scratch.h"

#ifndef JOBFIT_CUPTI_HOST
#define JOBFIT_CUPTI_HOST ""
#define JOBFIT_FAKE_CUPTI ""
#endif

namespace jobfit::formats {
namespace {

namespace fs = std::filesystem;
using Kind = CudaActivity::Kind;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr int64_t kStart = 1'700'000'000'000'000'000;

std::string kernels(int64_t count, std::string_view name = "step", int64_t after = 0) {
  return fmt::format("kernels {} {} 1 {} {}\n", count, name, kStart + after, kStart + after + 500);
}

class CudaFolder : public testing::Test {
 public:
  Scratch scratch;
  std::string folder = scratch.path("trace");
  CudaTraceReader reader{folder};
  std::vector<CudaActivity> seen;
  Words troubles;

  CudaFolder() { fs::create_directory(folder); }

  void read_all() {
    for (auto some = reader.take(); !some.empty(); some = reader.take()) {
      seen.insert(seen.end(), some.begin(), some.end());
    }
    std::ranges::move(reader.take_troubles(), std::back_inserter(troubles));
  }
};

TEST_F(CudaFolder, ReadsABlockOfVersion1) {
  const std::string block = contents_of(JOBFIT_SOURCE_DIR "/tests/fixtures/cuda-block-1.bin");
  scratch.write("trace/7.cuda", cuda_file::trace_file(cuda_file::framed(block)));
  read_all();
  read_all();
  const std::string name = "saxpy(int, float, float*, float*)";
  EXPECT_THAT(seen,
              ElementsAre(FieldsAre(Kind::kKernel, name, 7, 1, kStart, kStart + 5, 0),
                          FieldsAre(Kind::kCopyToDevice, "", 7, 0, kStart + 6, kStart + 9, 4096),
                          FieldsAre(Kind::kKernel, name, 7, 1, kStart + 10, kStart + 15, 0)));
  EXPECT_THAT(troubles, IsEmpty());
}

TEST_F(CudaFolder, TellsOnceOfEachFileThatItCannotRead) {
  scratch.write("trace/1.cuda", cuda_file::trace_file(cuda_file::framed("no record")));
  scratch.write("trace/2.cuda", cuda_file::trace_file("", {.version = 2}));
  const std::string old = scratch.write("trace/3.cuda", "");
  fs::last_write_time(old, fs::last_write_time(old) - std::chrono::hours(1));
  const std::string fresh = scratch.write("trace/4.cuda", "");
  fs::last_write_time(fresh, fs::last_write_time(fresh) + std::chrono::hours(1));
  read_all();
  read_all();
  EXPECT_THAT(seen, IsEmpty());
  EXPECT_THAT(troubles, ElementsAre(HasSubstr("is damaged"), HasSubstr("has version 2"),
                                    HasSubstr("3.cuda has no valid header")));
}

class Injection : public CudaFolder {
 public:
  std::map<std::string, std::string> environment = {{kCudaFolderVariable, folder},
                                                    {"JOBFIT_CUPTI", JOBFIT_FAKE_CUPTI}};
  pid_t host = 0;

  void SetUp() override {
    if (std::string_view(JOBFIT_CUPTI_HOST).empty()) {
      const char* why = "this build found no CUPTI headers: see docs/architecture.md";
      SKIP_OR_FAIL(why);
    }
    environment["CUDA_INJECTION64_PATH"] = must(find_cuda_injection());
  }

  void TearDown() override {
    if (host != 0) {
      kill(host, SIGKILL);
      wait_for(host);
    }
  }

  /// Runs the host to its end, which must be good, and returns what it printed on either stream.
  std::string play(const std::string& script) {
    const Outcome outcome = run_command(command(), script);
    EXPECT_EQ(outcome.code, 0);
    read_all();
    return outcome.out + outcome.err;
  }

  void start() {
    Pipe in = must(Pipe::open());
    Pipe out = must(Pipe::open());
    host = must(start_process(
        {.words = command(), .input = in.reader.descriptor(), .output = out.writer.descriptor()}));
    to_host_ = std::move(in.writer);
    from_host_ = std::move(out.reader);
  }

  /// Returns when the host has obeyed.
  void tell(const std::string& script) {
    must(to_host_.write(script + "say done\n"));
    std::array<char, 16> answer = {};
    ASSERT_GT(must(from_host_.read(answer)), 0U);
  }

  void end() {
    to_host_.close();
    EXPECT_EQ(wait_for(std::exchange(host, 0)), 0);
    read_all();
  }

  void await_activities(size_t count) {
    eventually([&] {
      read_all();
      return seen.size() >= count;
    });
  }

  [[nodiscard]] std::string only_file() const { return fs::directory_iterator(folder)->path(); }

 private:
  [[nodiscard]] Words command() const {
    Words words = {"/usr/bin/env", "-i"};
    for (const auto& [name, value] : environment) {
      words.push_back(fmt::format("{}={}", name, value));
    }
    words.emplace_back(JOBFIT_CUPTI_HOST);
    return words;
  }

  File to_host_;
  File from_host_;
};

TEST_F(Injection, KernelsAndCopiesComeThrough) {
  start();
  const pid_t pid = host;
  std::string script = "init\ninit\n" + kernels(2, "_ZN2at4gemmIfEEvPT_") + kernels(1, "f") +
                       kernels(1, std::string(5000, 'k'));
  for (const int direction : {1, 2, 8, 10}) {
    script += fmt::format("copy {} 5000000000 3 {} {}\n", direction, kStart, kStart + 9);
  }
  tell(script);
  end();
  const auto kernel = [&](const std::string& name, int64_t start) {
    return FieldsAre(Kind::kKernel, name, pid, 1, start, start + 500, 0);
  };
  const auto copy = [&](Kind kind) {
    return FieldsAre(kind, "", pid, 3, kStart, kStart + 9, 5'000'000'000);
  };
  EXPECT_THAT(seen,
              ElementsAre(kernel("void at::gemm<float>(float*)", kStart),
                          kernel("void at::gemm<float>(float*)", kStart + 1), kernel("f", kStart),
                          kernel(std::string(509, 'k') + "...", kStart), copy(Kind::kCopyToDevice),
                          copy(Kind::kCopyToHost), copy(Kind::kOtherCopy), copy(Kind::kOtherCopy)));
  EXPECT_THAT(troubles, IsEmpty());
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(Injection, ManyNamesStayWithTheirKernels) {
  std::string script = "init\n";
  for (int turn = 0; turn < 1000; ++turn) {
    script += kernels(1, fmt::format("k{}", turn % 200), turn);
  }
  play(script);
  ASSERT_EQ(seen.size(), 1000U);
  for (const CudaActivity& each : seen) {
    ASSERT_EQ(each.name, fmt::format("k{}", (each.start - kStart) % 200));
  }
}

TEST_F(Injection, AnotherClockIsMovedToTheUnixOne) {
  environment["FAKE_CUPTI_BEHIND"] = std::to_string(kStart / 2);
  play("init\n" + kernels(1));
  ASSERT_EQ(seen.size(), 1U);
  EXPECT_LT(std::abs(seen[0].start - kStart), 1'000'000'000);
  EXPECT_EQ(seen[0].end - seen[0].start, 500);
}

TEST_F(Injection, ExportsOneFunctionAndNeedsNoCppRuntime) {
  const std::string& library = environment["CUDA_INJECTION64_PATH"];
  EXPECT_EQ(
      output_of(run_command({"nm", "-D", "--defined-only", "--format=just-symbols", library})),
      "InitializeInjection\n");
  EXPECT_THAT(output_of(run_command({"objdump", "-p", library})),
              AllOf(HasSubstr("libc.so"), Not(HasSubstr("libstdc++")), Not(HasSubstr("libcupti"))));
}

TEST_F(Injection, FindsTheCuptiOfTheJob) {
  environment.erase("JOBFIT_CUPTI");
  const std::string nvidia = scratch.path("env/lib/python3.12/site-packages/nvidia");
  fs::create_directories(nvidia + "/cuda_cupti/lib");
  fs::create_directories(nvidia + "/cuda_runtime/lib");
  fs::copy_file(JOBFIT_FAKE_CUPTI, nvidia + "/cuda_cupti/lib/libcupti.so.12");
  // Any library will do for the runtime.
  const std::string runtime = nvidia + "/cuda_runtime/lib/libcudart.so.12";
  fs::copy_file(environment["CUDA_INJECTION64_PATH"], runtime);
  play("load " + runtime + "\ninit\n" + kernels(1));
  environment["VIRTUAL_ENV"] = scratch.path("env");
  play("init\n" + kernels(1));
  environment["JOBFIT_CUPTI"] = scratch.path("none");
  play("load " JOBFIT_FAKE_CUPTI "\ninit\n" + kernels(1));
  EXPECT_EQ(seen.size(), 3U);
  EXPECT_THAT(troubles, IsEmpty());
}

TEST_F(Injection, OnlyTheFirstSubscriberRecords) {
  EXPECT_EQ(play("load " JOBFIT_FAKE_CUPTI "\nsubscribe\ninit\n" + kernels(1)), "subscribed\n");
  EXPECT_THAT(seen, IsEmpty());
  EXPECT_EQ(play("init\nsubscribe\n" + kernels(1)), "refused\n");
  EXPECT_EQ(seen.size(), 1U);
  EXPECT_THAT(troubles,
              ElementsAre(HasSubstr("records no CUDA activity: another tool holds CUPTI")));
}

TEST_F(Injection, StaysDormantWithoutAUsableCupti) {
  environment["FAKE_CUPTI_REFUSE"] = "1";
  EXPECT_EQ(play("init\nsubscribe\n"), "subscribed\n");
  for (const char* version : {"12", "140000"}) {
    environment["FAKE_CUPTI_VERSION"] = version;
    EXPECT_EQ(play("init\nsubscribe\n"), "subscribed\n");
  }
  for (const std::string& library : Words{"libm.so.6", scratch.path("none")}) {
    environment["JOBFIT_CUPTI"] = library;
    EXPECT_EQ(play("init\n"), "");
  }
  environment.erase(kCudaFolderVariable);
  EXPECT_EQ(play("init\n"), "");
  EXPECT_THAT(troubles, ElementsAre(HasSubstr("cuptiActivityEnable failed with A_SCRIPTED_ERROR"),
                                    HasSubstr("version 12,"), HasSubstr("version 140000,"),
                                    HasSubstr("has no cuptiGetVersion"),
                                    HasSubstr("no libcupti can be loaded")));
}

TEST_F(Injection, CountsWhatCuptiLoses) {
  play("init\nlose 41\nkernels 1 untimed 0 0 0\n" + kernels(3));
  EXPECT_EQ(seen.size(), 3U);
  EXPECT_THAT(troubles,
              ElementsAre(HasSubstr("dropped 41 of its CUDA records: CUPTI had no room"),
                          HasSubstr("dropped 1 of its CUDA records: CUPTI gave no times")));
}

TEST_F(Injection, AKilledJobKeepsWhatCameBefore) {
  start();
  tell("init\n" + kernels(3));
  eventually([&] {
    return !fs::is_empty(folder) &&
           fs::file_size(only_file()) >= cuda_file::kRingAt + 3 * sizeof(cuda_file::Record);
  });
  // The header follows the records, and is written before any that come later.
  const uintmax_t size = fs::file_size(only_file());
  tell(kernels(1));
  eventually([&] { return fs::file_size(only_file()) > size; });
  kill(host, SIGKILL);
  EXPECT_EQ(exit_code_of(wait_for(std::exchange(host, 0))), 128 + SIGKILL);
  read_all();
  EXPECT_GE(seen.size(), 3U);
  EXPECT_THAT(troubles, IsEmpty());
}

TEST_F(Injection, AForkNeitherRepeatsNorEndsTheTrace) {
  start();
  tell("init\n" + kernels(1));
  await_activities(1);
  tell(kernels(1) + "fork\n");
  await_activities(2);
  tell(kernels(1));
  end();
  EXPECT_EQ(seen.size(), 3U);
  EXPECT_THAT(troubles, IsEmpty());
}

TEST_F(Injection, TheJobRunsOnWhereNothingCanBeWritten) {
  // Unlike a folder's mode, these stop root too.
  for (const std::string& place : {scratch.path("missing"), scratch.write("plain", "")}) {
    environment[kCudaFolderVariable] = place;
    EXPECT_EQ(play("init\n" + kernels(1000) + "say end\n"), "end\n");
  }
}

TEST_F(Injection, CountsWhatTheDiskRefuses) {
  EXPECT_EQ(play("limit 4096\ninit\n" + kernels(1000)), "");
  EXPECT_THAT(seen, IsEmpty());
  EXPECT_THAT(
      troubles,
      ElementsAre(HasSubstr(
          "dropped 1000 of its CUDA records: its file could not be written (File too large)")));
}

TEST_F(Injection, AHungFlushDoesNotKeepTheJobFromEnding) {
  environment["FAKE_CUPTI_HANG"] = "1";
  EXPECT_EQ(play("init\n" + kernels(1) + "say end\n"), "end\n");
}

TEST_F(Injection, TheFileIsBoundedWithoutAReaderAndGoesRoundWithOne) {
  const auto header = [&] {
    cuda_file::Header read;
    std::ifstream(only_file()).read(reinterpret_cast<char*>(&read), sizeof read);
    return read.check == check_of(read) ? read : cuda_file::Header();
  };
  start();
  tell("init\n");
  eventually([&] { return !fs::is_empty(folder); });
  int64_t launched = 0;
  const auto launch = [&](int64_t count) {
    tell(kernels(count, "step", launched));
    launched += count;
  };
  eventually([&] {
    launch(100'000);
    const cuda_file::Header now = header();
    return now.written > cuda_file::kRingSize - cuda_file::kLongestBlock &&
           now.dropped[cuda_file::kBacklog] > 0;
  });
  EXPECT_LE(fs::file_size(only_file()), cuda_file::kRingAt + cuda_file::kRingSize);

  int64_t taken = 0;
  int64_t latest = 0;
  const auto account = [&] {
    for (auto some = reader.take(); !some.empty(); some = reader.take()) {
      EXPECT_LT(some.size(), 20'000U);
      for (const CudaActivity& each : some) {
        taken += each.name == "step" && each.start > latest && each.end == each.start + 500 ? 1 : 0;
        latest = each.start;
      }
    }
    return taken + static_cast<int64_t>(header().dropped[cuda_file::kBacklog]) == launched;
  };
  eventually(account);
  EXPECT_LT(taken, launched);
  launch(10'000);
  eventually(account);
  EXPECT_EQ(latest, kStart + launched - 1);
  EXPECT_GT(header().written, cuda_file::kRingSize);
  struct stat facts = {};
  ASSERT_EQ(stat(only_file().c_str(), &facts), 0);
  EXPECT_LT(facts.st_blocks * 512, static_cast<int64_t>(cuda_file::kRingSize / 4));
  end();
  ASSERT_THAT(troubles, Not(IsEmpty()));
  EXPECT_THAT(troubles.back(), HasSubstr(fmt::format(" {} of its CUDA records: they came faster",
                                                     launched - taken)));
}

}  // namespace
}  // namespace jobfit::formats
