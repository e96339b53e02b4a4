// Stands for a CUDA program and its driver. It obeys lines on its standard input:
//   load PATH                              dlopen, as a program loads its own libraries
//   init                                   load and start $CUDA_INJECTION64_PATH, as cuInit does
//   kernels COUNT NAME DEVICE START END    each a nanosecond after the last
//   copy DIRECTION BYTES DEVICE START END
//   lose COUNT                             CUPTI drops records
//   subscribe                              as another tool would; prints whether it could
//   limit BYTES                            of the size of a file
//   fork                                   the child exits, through the exit handlers
//   say WORD

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <set>
#include <string>

namespace {

template <class Function>
Function* find(const char* library, int flags, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | flags);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) {
    std::cerr << "no " << name << " in " << library << '\n';
    _exit(2);
  }
  return reinterpret_cast<Function*>(function);
}

template <class Function>
Function* fake(const char* name) {
  return find<Function>("libcupti.so.13", RTLD_NOLOAD, name);
}

std::string word() {
  std::string text;
  std::cin >> text;
  return text;
}

uint64_t number() {
  return std::stoull(word());
}

// Made before the library starts, so that they last until it has ended.
std::set<std::string> names;

}  // namespace

// LeakSanitizer cannot stop the parent's threads in the child of a fork, and says so.
extern "C" const char* __asan_default_options() {  // NOLINT(*-reserved-identifier)
  return "detect_leaks=0";
}

int main() {
  using Launch = void(const char*, uint32_t, uint64_t, uint64_t);
  for (std::string verb = word(); !verb.empty(); verb = word()) {
    if (verb == "load") {
      if (dlopen(word().c_str(), RTLD_NOW) == nullptr) {
        return 2;
      }
    } else if (verb == "init") {
      const char* path = std::getenv("CUDA_INJECTION64_PATH");
      if (path == nullptr || find<int()>(path, 0, "InitializeInjection")() != 1) {
        return 3;
      }
    } else if (verb == "kernels") {
      const uint64_t count = number();
      const char* name = names.insert(word()).first->c_str();
      const auto device = static_cast<uint32_t>(number());
      const uint64_t start = number();
      const uint64_t end = number();
      Launch* launch = fake<Launch>("fake_kernel");
      for (uint64_t turn = 0; turn < count; ++turn) {
        launch(name, device, start + turn, end + turn);
      }
    } else if (verb == "copy") {
      const auto direction = static_cast<uint8_t>(number());
      const uint64_t bytes = number();
      const auto device = static_cast<uint32_t>(number());
      const uint64_t start = number();
      fake<void(uint8_t, uint64_t, uint32_t, uint64_t, uint64_t)>("fake_copy")(
          direction, bytes, device, start, number());
    } else if (verb == "lose") {
      fake<void(size_t)>("fake_lose")(number());
    } else if (verb == "subscribe") {
      std::cout << (fake<bool()>("fake_subscribe")() ? "subscribed" : "refused") << '\n';
    } else if (verb == "limit") {
      const uint64_t bytes = number();
      const rlimit limit = {bytes, bytes};
      setrlimit(RLIMIT_FSIZE, &limit);
    } else if (verb == "fork") {
      const pid_t child = fork();
      if (child == 0) {
        std::exit(0);
      }
      int status = -1;
      if (waitpid(child, &status, 0) != child || status != 0) {
        return 4;
      }
    } else if (verb == "say") {
      std::cout << word() << '\n' << std::flush;
    } else {
      return 5;
    }
  }
  return 0;
}
