#include "pyprof/symbols.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>

namespace jobfit::pyprof {
namespace {

constexpr size_t kLargestTable = 32 << 20;
#ifdef __aarch64__
constexpr int kMachine = EM_AARCH64;
#elif defined(__powerpc64__)
constexpr int kMachine = EM_PPC64;
#else
constexpr int kMachine = EM_X86_64;
#endif

constexpr std::pair<std::string_view, Address Symbols::*> kWanted[] = {
    {"_PyRuntime", &Symbols::runtime},
    {"PyCode_Type", &Symbols::code_type},
    {"Py_Version", &Symbols::version},
};
/// Functions of the stable ABI, and the versions that brought them.
constexpr std::pair<std::string_view, int> kNewcomers[] = {{"PyCMethod_New", 9}, {"Py_NewRef", 10}};

/// Empty unless all of it is there.
template <class T>
std::vector<T> read_table(const File& file, uint64_t offset, uint64_t size) {
  std::vector<T> table(size <= kLargestTable ? size / sizeof(T) : 0);
  const size_t wanted = table.size() * sizeof(T);
  if (pread(file.descriptor(), table.data(), wanted, static_cast<off_t>(offset)) !=
      static_cast<ssize_t>(wanted)) {
    table.clear();
  }
  return table;
}

void note(std::string_view name, Address address, Symbols& found) {
  for (const auto& [wanted, member] : kWanted) {
    if (name == wanted) {
      found.*member = address;
    }
  }
  for (const auto& [newcomer, minor] : kNewcomers) {
    if (name == newcomer) {
      found.at_least_minor = std::max(found.at_least_minor, minor);
    }
  }
  found.traces_references |= name == "_Py_ForgetReference";
}

}  // namespace

Symbols read_symbols(const File& file) {
  const auto headers = read_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0) {
    return {};
  }
  const Elf64_Ehdr& header = headers[0];
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kMachine) {
    return {.foreign = true};
  }
  Symbols found;
  std::optional<Address> base;
  for (const auto& segment :
       read_table<Elf64_Phdr>(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    if (segment.p_type != PT_LOAD) {
      continue;
    }
    base = base.value_or(segment.p_vaddr - segment.p_offset);
    if (segment.p_memsz > segment.p_filesz) {
      found.zeroed = {segment.p_vaddr + segment.p_filesz - *base,
                      segment.p_memsz - segment.p_filesz};
    }
  }
  const auto sections =
      read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  // Only a program that embeds CPython and exports none of it needs the second, larger table.
  for (const uint32_t type : {SHT_DYNSYM, SHT_SYMTAB}) {
    const auto table = std::ranges::find(sections, type, &Elf64_Shdr::sh_type);
    if (!base || found.runtime != 0 || table == sections.end() ||
        table->sh_link >= sections.size()) {
      continue;
    }
    const Elf64_Shdr& strings = sections[table->sh_link];
    auto names = read_table<char>(file, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const auto& symbol : read_table<Elf64_Sym>(file, table->sh_offset, table->sh_size)) {
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size()) {
        note(&names[symbol.st_name], symbol.st_value - *base, found);
      }
    }
  }
  return found;
}

}  // namespace jobfit::pyprof
