#include "pyprof/runtime.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace jobfit::pyprof {

/// The start of a file in a process's memory. Its texts point into /proc/PID/maps.
struct RuntimeFinder::Mapping {
  Address start = 0;
  std::string_view range;
  std::string_view identity;
  std::string_view path;
  bool is_program = false;
};

namespace {

constexpr size_t kMostFiles = 256;
constexpr size_t kLargestMaps = 64 << 20;
constexpr size_t kLargestZeroed = 4 << 20;
constexpr uint32_t kReleaseCandidate = 0xc;

std::string proc_text(int pid, std::string_view name, size_t most) {
  auto text = read_file(fmt::format("/proc/{}/{}", pid, name), most);
  return text.ok() ? *std::move(text) : "";
}

Finding unsupported(int pid, std::string_view path, const std::string& what) {
  return {.trouble = Trouble{
              fmt::format("{} {}", path, what),
              fmt::format("process {} is not profiled: {} is {}. Run it with a standard 64-bit "
                          "build of CPython 3.{} to 3.{}",
                          pid, printable(path), what, kOldestMinor, kNewestMinor)}};
}

Finding refused(int pid) {
  struct stat folder = {};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &folder) == 0 && folder.st_uid != geteuid()) {
    const std::string owner = user_name(folder.st_uid).value_or(std::to_string(folder.st_uid));
    return {.trouble = Trouble{"owner " + owner,
                               fmt::format("process {} is not profiled: it belongs to {}. Run "
                                           "jobfit as that user, or as root with CAP_SYS_PTRACE",
                                           pid, printable(owner))}};
  }
  const auto scope = read_file("/proc/sys/kernel/yama/ptrace_scope", 64);
  return {.trouble = refusal(pid, scope.ok() ? parse_integer(trim(*scope)) : std::nullopt)};
}

Address token_address_in(std::string_view auxv) {
  for (; auxv.size() >= sizeof(Elf64_auxv_t); auxv.remove_prefix(sizeof(Elf64_auxv_t))) {
    if (const auto entry = field<Elf64_auxv_t>(auxv.data(), 0); entry.a_type == AT_RANDOM) {
      return entry.a_un.a_val;
    }
  }
  return 0;
}

/// Before 3.11 the whole version is only in the buffer that Py_GetVersion fills at the start.
std::string old_version(const Memory& memory, Region zeroed, int minor) {
  const std::string series = fmt::format("3.{}", minor);
  zeroed.size = std::min(zeroed.size, kLargestZeroed);
  const std::string bytes = memory.bytes(zeroed).value_or("");
  for (size_t at = 0; (at = bytes.find(series + ".", at)) != std::string::npos; ++at) {
    const size_t patch = at + series.size() + 1;
    const size_t end = bytes.find_first_not_of("0123456789", patch);
    if (end > patch && end <= patch + 3 && (bytes[end] == ' ' || bytes[end] == '+')) {
      return bytes.substr(at, end - at);
    }
  }
  return series;
}

Finding examine(int pid, std::string_view path, Address start, const Symbols& symbols) {
  const Memory memory(pid);
  Runtime runtime{.address = start + symbols.runtime, .code_type = start + symbols.code_type};
  int minor = symbols.at_least_minor;
  if (symbols.version != 0) {
    const uint32_t hex = memory.read<uint32_t>(start + symbols.version).value_or(0);
    if (hex >> 24 != 3) {
      return {};  // The loader has not mapped it yet.
    }
    minor = static_cast<int>(hex >> 16 & 0xff);
    runtime.version = fmt::format("3.{}.{}", minor, hex >> 8 & 0xff);
    if (minor > kNewestMinor) {
      return unsupported(pid, path, "Python " + runtime.version);
    }
    if ((hex >> 4 & 0xf) < kReleaseCandidate) {
      return unsupported(pid, path, "an alpha or beta of Python " + runtime.version);
    }
  }
  if (minor < kOldestMinor || symbols.runtime == 0) {
    return unsupported(pid, path, fmt::format("a Python older than 3.{}", kOldestMinor));
  }
  if (is_free_threaded(memory, runtime.address)) {
    return unsupported(pid, path, "a free-threaded build of Python " + runtime.version);
  }
  if (symbols.traces_references && minor < 13) {
    return unsupported(pid, path, "a build with Py_TRACE_REFS");
  }
  if (const auto layout = layout_of(minor, memory, runtime.address)) {
    const auto pointer = [&](Address at) { return memory.read<Address>(at).value_or(0); };
    const Address interpreter = pointer(runtime.address + layout->runtime_interpreters);
    if (interpreter == 0) {
      return {};
    }
    const Address thread = pointer(interpreter + layout->interpreter_threads);
    if (thread == 0) {
      return {};
    }
    if (pointer(thread + layout->thread_interpreter) == interpreter) {
      runtime.layout = *layout;
      if (runtime.version.empty()) {
        const bool has_begun = pointer(thread + layout->thread_frame) != 0;
        runtime.version =
            old_version(memory, {start + symbols.zeroed.address, symbols.zeroed.size}, minor);
        if (!has_begun && std::ranges::count(runtime.version, '.') < 2) {
          return {};  // The buffer is filled before the first frame runs.
        }
      }
      return {.runtime = runtime};
    }
  }
  Finding odd = unsupported(pid, path, "a build whose structures are not laid out as usual");
  odd.trouble->may_pass = true;
  return odd;
}

}  // namespace

Trouble refusal(int pid, std::optional<int64_t> ptrace_scope) {
  constexpr std::string_view kReasons[] = {
      "the kernel refuses to show its memory. Run jobfit outside any container or seccomp filter "
      "that forbids process_vm_readv, or with CAP_SYS_PTRACE, which a set-user-ID program needs",
      "with kernel.yama.ptrace_scope at 1, only its ancestors may read it. Start it with `jobfit "
      "profile -- COMMAND`, or ask an administrator for `sysctl kernel.yama.ptrace_scope=0`",
      "with kernel.yama.ptrace_scope at 2, reading it takes CAP_SYS_PTRACE. Run jobfit as root, or "
      "ask an administrator for `sysctl kernel.yama.ptrace_scope=1`",
      "with kernel.yama.ptrace_scope at 3, nobody may read it. Ask an administrator to set that "
      "to 1, which takes a reboot",
  };
  const std::string reason(kReasons[std::clamp<int64_t>(ptrace_scope.value_or(0), 0, 3)]);
  return {reason, fmt::format("process {} is not profiled: {}", pid, reason)};
}

std::optional<Symbols> RuntimeFinder::symbols_of(int pid, const Mapping& mapping) {
  const std::string key(mapping.identity);
  if (const auto known = symbols_.find(key); known != symbols_.end()) {
    return known->second;
  }
  // The first holds even a deleted file, but for a library it takes root. The path is as the
  // process sees it in another mount namespace, and as we do after a chroot.
  for (const std::string& path :
       {mapping.is_program ? fmt::format("/proc/{}/exe", pid)
                           : fmt::format("/proc/{}/map_files/{}", pid, mapping.range),
        fmt::format("/proc/{}/root{}", pid, mapping.path), std::string(mapping.path)}) {
    struct stat about = {};
    if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode)) {
      continue;
    }
    if (const auto file = File::open(path); file.ok()) {
      // After an exec since its maps were read, this may be some other program.
      if (proc_text(pid, "maps", kLargestMaps).find(mapping.identity) == std::string::npos) {
        return Symbols();
      }
      if (symbols_.size() >= kMostFiles) {
        symbols_.clear();
      }
      return symbols_[key] = read_symbols(*file);
    }
  }
  return std::nullopt;
}

Finding RuntimeFinder::find(int pid, bool expected) {
  const std::string auxv_path = fmt::format("/proc/{}/auxv", pid);
  const auto auxv = read_file(auxv_path, 1 << 16);
  if (!auxv.ok()) {
    // One that has ended has no command line.
    const std::string command = proc_text(pid, "cmdline", 1 << 22);
    const bool named = command.find("python") < command.find('\0');
    return !command.empty() && (expected || named) ? refused(pid) : Finding();
  }
  const Address token_address = token_address_in(*auxv);
  const auto token = Memory(pid).read<uint64_t>(token_address);
  const bool forbidden = !token && (errno == EPERM || errno == ENOSYS);

  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
  const std::string maps = proc_text(pid, "maps", kLargestMaps);
  Finding finding;
  for (std::string_view rest = maps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const size_t slash = line.find('/');
    if (slash == std::string::npos) {
      continue;
    }
    Mapping mapping{.path = line.substr(slash), .is_program = line.substr(slash) == program};
    const std::string_view name = line.substr(line.rfind('/') + 1);
    mapping.range = take_until(line, ' ');
    take_until(line, ' ');
    if (take_until(line, ' ').find_first_not_of('0') != std::string::npos) {
      continue;
    }
    if (name.starts_with("libpypy")) {
      return unsupported(pid, mapping.path, "PyPy");
    }
    const bool named = name.starts_with("libpython") || name.starts_with("python");
    if (!named && !mapping.is_program) {
      continue;
    }
    mapping.identity = line;
    mapping.start = std::strtoull(mapping.range.data(), nullptr, 16);
    const auto symbols = symbols_of(pid, mapping);
    Finding here;
    if (!symbols && named) {
      here.trouble = {std::string(mapping.path),
                      fmt::format("process {} is not profiled: {} cannot be opened. If it was "
                                  "replaced, start the program again",
                                  pid, printable(mapping.path)),
                      true};
    } else if (symbols && symbols->foreign && named) {
      here = unsupported(pid, mapping.path, "built for another kind of machine");
    } else if (symbols && symbols->code_type != 0) {
      here = forbidden ? refused(pid) : examine(pid, mapping.path, mapping.start, *symbols);
    }
    if (here.runtime && token) {
      here.runtime->token_address = token_address;
      here.runtime->token = *token;
      return here;
    }
    if (!finding.trouble) {
      finding.trouble = here.trouble;
    }
  }
  return finding;
}

}  // namespace jobfit::pyprof
