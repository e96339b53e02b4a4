#include "gpu/probe.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/supervise.h"
#include "base/text.h"
#include "base/worker.h"
#include "gpu/card_reader.h"

namespace jobfit::gpu {
namespace {

constexpr const char* kProbeFlag = "--gpu-probe";
constexpr unsigned kMostCards = 64;
constexpr Millis kLongestLoad(1000);

void tell(Message kind, const std::string& text = "") {
  const std::string message = static_cast<char>(kind) + text;
  if (send(STDIN_FILENO, message.data(), message.size(), MSG_NOSIGNAL) < 0) {
    _exit(0);
  }
}

/// Whoever reads what the parent writes must see its end, even if this process is stuck for good.
void let_go_of_files() {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    descriptors.push_back(
        static_cast<int>(parse_integer(entry.path().filename().string()).value_or(0)));
  }
  for (const int descriptor : descriptors) {
    if (descriptor != STDIN_FILENO) {
      close(descriptor);
    }
  }
  // As standard output, and as standard error.
  open("/dev/null", O_RDONLY);
  open("/dev/null", O_RDONLY);
}

std::string reason_for(nvml::Return outcome) {
  return outcome == nvml::kDriverNotLoaded   ? "NVIDIA's driver is not loaded"
         : outcome == nvml::kVersionMismatch ? "NVML and the loaded driver differ in version"
         : outcome == nvml::kNoPermission
             ? "NVIDIA's driver may not be opened"
             : fmt::format("NVML cannot start: error {}", static_cast<int>(outcome));
}

void watch_card(const nvml::Functions& functions, unsigned index, Millis period) {
  CardReader reader(functions, index);
  tell(Message::kReading, pack(reader.identify()));
  while (true) {
    tell(Message::kReading, pack(reader.read()));
    std::this_thread::sleep_for(period);
  }
}

void watch_cards(Millis period) {
  static const nvml::Functions kFunctions;
  if (kFunctions.nvmlInit_v2 == nullptr || kFunctions.nvmlDeviceGetCount_v2 == nullptr) {
    tell(Message::kNoLibrary);
    _exit(0);
  }
  unsigned count = 0;
  nvml::Return outcome = kFunctions.nvmlInit_v2();
  outcome = outcome == nvml::kSuccess ? kFunctions.nvmlDeviceGetCount_v2(&count) : outcome;
  if (outcome != nvml::kSuccess) {
    tell(Message::kNoDriver, reason_for(outcome));
    _exit(0);
  }
  count = std::min(count, kMostCards);
  tell(Message::kCount, std::to_string(count));
  if (count == 0) {
    _exit(0);
  }
  for (unsigned index = 0; index < count; ++index) {
    std::thread(watch_card, std::cref(kFunctions), index, period).detach();
  }
}

/// Its link is its standard input. This thread never calls the driver, so it sees the link close.
[[noreturn]] void be_probe(Millis period) noexcept {
  // What a terminal or Slurm sends to a whole job is not for this.
  block_all_signals();
  setsid();
  prctl(PR_SET_NAME, "jobfit-gpu");
  let_go_of_files();
  std::thread(watch_cards, period).detach();
  std::array<char, 1> never{};
  std::ignore = File(STDIN_FILENO).read(never);
  _exit(0);
}

}  // namespace

Result<Probe> start_probe(Millis period) {
  TRY_ASSIGN(auto ends, socket_pair());
  TRY_ASSIGN(const pid_t pid,
             start_process({.words = {"jobfit-gpu", kProbeFlag, std::to_string(period.count())},
                            .path = "/proc/self/exe",
                            .environment = {{"JOBFIT_TOKEN", std::nullopt}},
                            .input = ends.second.descriptor()}));
  return Probe{pid, std::move(ends.first)};
}

void become_probe_if_asked(std::span<char* const> words) {
  if (words.size() == 3 && std::string_view(words[1]) == kProbeFlag) {
    be_probe(Millis(parse_integer(words[2]).value_or(1000)));
  }
}

std::optional<Probe> start_detached_probe(Millis period) {
  auto ends = socket_pair();
  const pid_t go_between = ends.ok() ? fork() : -1;
  if (go_between == 0) {
    ends->first.close();
    if (Library(nvml::kLibrary).is_loaded() && fork() == 0) {
      dup2(ends->second.descriptor(), STDIN_FILENO);
      be_probe(period);
    }
    _exit(0);
  }
  if (go_between < 0) {
    return std::nullopt;
  }
  ends->second.close();
  if (!wait_for(go_between, deadline_in(kLongestLoad))) {
    abandon(go_between);
    return std::nullopt;
  }
  // With no probe to hold the other end, this one is at its end already.
  char first = 0;
  if (recv(ends->first.descriptor(), &first, 1, MSG_PEEK | MSG_DONTWAIT) == 0) {
    return std::nullopt;
  }
  return Probe{0, std::move(ends->first)};
}

}  // namespace jobfit::gpu
