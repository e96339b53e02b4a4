#include "script/survey.h"

#include <algorithm>

#include "base/text.h"
#include "script/holes.h"
#include "script/secrets.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostGaps = 5;
constexpr size_t kMostMissing = 5;
constexpr std::string_view kSystemTops = "dev proc sys etc";
constexpr std::string_view kCommonFolders = "/tmp /var/tmp /dev/shm /scratch /local /data /work";
/// Each node has its own.
constexpr std::string_view kLocalTops = "tmp var run dev local localscratch lscratch ssd nvme raid";
/// The last endings of the files of an index, for bwa, Bowtie, HISAT, BLAST, DIAMOND and PLINK.
constexpr std::string_view kIndexEndings =
    "amb ann bwt pac sa 0123 64 bt2 bt2l ebwt ht2 ht2l nhr nin nsq nal phr pin psq pal dmnd bed "
    "bim fam pgen pvar psam";

std::string_view top_of(std::string_view path) {
  return path.substr(1, path.find('/', 1) - 1);
}

}  // namespace

void raise_demand(std::optional<Demand>& demand, Demand other) {
  if (!demand || other.amount > demand->amount) {
    demand = std::move(other);
  }
}

Survey::Survey(Sources& shared, std::string start_folder, std::string home, Budget budget)
    : sources(shared),
      start_folder_(std::move(start_folder)),
      home_(std::move(home)),
      budget_(budget) {}

bool Survey::spend(size_t steps) {
  if (budget_.steps < 0) {
    return false;
  }
  budget_.steps -= static_cast<int64_t>(steps);
  if (budget_.steps < 0 || std::chrono::steady_clock::now() > budget_.deadline) {
    budget_.steps = -1;
    lose_track({}, "the script does too much to be followed to its end");
  }
  return budget_.steps >= 0;
}

void Survey::gap(const Spot& spot, std::string_view what) {
  const std::string text =
      spot.line > 0 ? fmt::format("{}:{}: {}", spot.file, spot.line, what) : std::string(what);
  if (gaps.size() < kMostGaps && known(text) && std::ranges::count(gaps, text) == 0) {
    gaps.push_back(text);
  }
}

void Survey::lose_track(const Spot& spot, std::string_view what) {
  gap(spot, what);
  signs.unread = ledger.incomplete = environment_changed = true;
  inputs[Traits::kInput].unknown = true;
}

bool Survey::is_secret(const std::string& text) {
  const auto [place, added] = sources.secret.try_emplace(text);
  if (added) {
    place->second = without_secrets(text).find(kRemoved) != std::string::npos;
  }
  return place->second;
}

void Survey::add_figure(Traits& to, const std::string& name, std::optional<double> value) {
  if (name.size() <= kLongestTraitName && known(name) &&
      (to.figures.size() < kMostTraits - 1 || to.figures.contains(name))) {
    auto& kept = to.figures.try_emplace(name, value).first->second;
    kept = kept && value ? std::max(kept, value) : std::nullopt;
  }
}

void Survey::add_mark(const std::string& mark) {
  if (mark.size() <= kLongestTraitName && known(mark) && traits.marks.size() < kMostTraits &&
      !is_secret(mark)) {
    traits.marks.insert(mark);
  }
}

void Survey::add_program(const std::string& name, const Call& call) {
  if (!known(name) || name.size() > kLongestTraitName || is_secret(name) ||
      traits.programs.size() == kMostTraits) {
    add_code(0);
    lose_track(call.spot, "the name of a program cannot be told");
    return;
  }
  traits.programs.insert(name);
  Runs& runs = runs_[name];
  runs.count = runs.count && call.manner.times ? std::optional(*runs.count + *call.manner.times)
                                               : std::nullopt;
  runs.looped = runs.looped || call.manner.looped;
  raise_demand(signs.first_program, {call.spot, name});
}

void Survey::add_code(uint64_t digest) {
  digests_.insert(digest);
}

std::string Survey::locate(std::string_view folder, std::string_view word) const {
  return ledger.original(path_from(folder, word));
}

const std::string* Survey::text_of(const std::string& path) {
  if (const auto found = ledger.written.find(path); found != ledger.written.end()) {
    return found->second ? &*found->second : nullptr;
  }
  return ledger.made(path) ? nullptr : sources.files.text(path);
}

bool Survey::is_common(const std::string& path) const {
  return is_within(start_folder_, path) || is_within(home_, path) || listed(kCommonFolders, path);
}

std::optional<Inputs> Survey::index_files(const std::string& stem) {
  Inputs found;
  const std::string folder(folder_name(stem));
  const auto names = sources.files.glob(folder, fmt::format("{}.*", base_name(stem)));
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    const std::string path = path_from(folder, name);
    if (listed(kIndexEndings, name.substr(name.rfind('.') + 1)) && !ledger.made(path)) {
      found.paths.insert(path);
    }
  }
  return found.empty() ? std::nullopt : std::optional(found);
}

std::optional<Inputs> Survey::input(const Call& call, const std::string& word, Role role) {
  const Inputs unknown{.unknown = true};
  const bool sure = role == Role::kInput || role == Role::kIndex;
  if (word.find("://") != std::string::npos) {
    return sure ? std::optional(unknown) : std::nullopt;
  }
  const std::string path = locate(call.folder, word);
  if (word.empty() || word == "-" || is_common(path) || path == call.folder ||
      (listed(kSystemTops, top_of(path)) && !is_within(path, "/dev/shm"))) {
    return std::nullopt;
  }
  const bool is_new = ledger.in_new_folder(path, call.folder);
  if (ledger.made(path) || (is_new && ledger.incomplete) ||
      (has(path, Hole::kFresh) && !has(path, Hole::kAnything))) {
    return sure || looks_like_path(word) ? std::optional(Inputs()) : std::nullopt;
  }
  if (is_new && !sure) {
    return std::nullopt;
  }
  if (auto index = role == Role::kIndex ? index_files(path) : std::nullopt) {
    return index;
  }
  const FileKind kind = sources.files.facts(path).kind;
  if (kind == FileKind::kRegular || kind == FileKind::kFolder) {
    return Inputs{.paths = {path}};
  }
  if (kind != FileKind::kMissing) {
    const bool may_be = sure || kind == FileKind::kSpecial || !known(word) || looks_like_path(word);
    return may_be ? std::optional(unknown) : std::nullopt;
  }
  if (!sure) {
    return looks_like_path(word) && may_be_on_nodes_only(path) ? std::optional(unknown)
                                                               : std::nullopt;
  }
  // A site may add where indexes are looked for, as BLASTDB does.
  if (role == Role::kInput || word.find('/') != std::string::npos) {
    check_input(call, word);
  }
  const bool job_makes_it = ledger.incomplete && role == Role::kInput && !call.manner.contained &&
                            !may_be_on_nodes_only(path);
  return job_makes_it ? Inputs() : unknown;
}

void Survey::wrote(const Call& call, std::string_view word, std::optional<std::string> text) {
  if (const std::string path = path_from(call.folder, word);
      !word.empty() && !is_common(path) && path != call.folder) {
    ledger.written[path] = std::move(text);
  }
}

bool Survey::may_be_on_nodes_only(const std::string& path) {
  if (is_within(path, start_folder_) || listed("/bin /usr/bin", folder_name(path))) {
    return false;
  }
  const std::string top = path_from("/", top_of(path));
  return listed(kLocalTops, top_of(path)) || path.find("/local/") != std::string::npos ||
         path.find("/tmp/") != std::string::npos ||
         sources.files.facts(top).kind != FileKind::kFolder ||
         // An empty mount point looks the same as a wrong path.
         (!is_within(path, home_) &&
          sources.files.facts(path.substr(0, path.find('/', top.size() + 1))).kind ==
              FileKind::kMissing);
}

bool Survey::surely_missing(const Call& call, const std::string& path) {
  return call.manner.sure && !call.manner.contained && !ledger.incomplete &&
         sources.files.facts(path).kind == FileKind::kMissing && !ledger.made(path) &&
         !ledger.is_guarded(path) && !may_be_on_nodes_only(path) &&
         std::ranges::none_of(ledger.folders,
                              [&](const std::string& made) { return is_within(made, path); });
}

void Survey::check_input(const Call& call, const std::string& word) {
  if (known(word) && surely_missing(call, locate(call.folder, word))) {
    report(call.spot, "missing-input", fmt::format("{} does not exist", quote(word)),
           word.starts_with('/')
               ? "correct the path"
               : fmt::format("correct the path, which starts from {}", quote(call.folder)));
  }
}

void Survey::check_output_folder(const Call& call, std::string_view word) {
  const std::string folder(folder_name(word));
  if (known(folder) && surely_missing(call, locate(call.folder, folder))) {
    report(
        call.spot, "missing-output-folder",
        fmt::format("the folder {} does not exist, so nothing can be written there", quote(folder)),
        fmt::format("add mkdir -p {} before this line", shell_word(folder)));
  }
}

void Survey::report(const Spot& spot, const char* id, std::string message, std::string fix) {
  const bool repeats = std::ranges::any_of(signs.missing, [&](const Check& check) {
    return check.message == message || (check.line == spot.line && check.file == spot.file);
  });
  if (!repeats && signs.missing.size() < kMostMissing) {
    signs.missing.push_back({id, spot.file, spot.line, std::move(message), std::move(fix)});
  }
}

Traits Survey::finish() {
  if (traits.programs.empty()) {
    traits.programs = minor.programs;
    traits.marks.insert(minor.marks.begin(), minor.marks.end());
  }
  for (const auto& [name, value] : minor.figures) {
    // head sets how much of the input the programs are given.
    if (runs_.empty() || name.starts_with("head ")) {
      add_figure(traits, name, value);
    }
  }
  for (const auto& [name, runs] : runs_) {
    if (runs.looped || runs.count != 1) {
      add_figure(traits, name + " runs", runs.count);
    }
  }
  for (auto& [name, read] : inputs) {
    std::erase_if(read.paths, [&](const std::string& path) { return ledger.code.contains(path); });
    if (name == Traits::kInput && !read.empty()) {
      traits.figures[name] = ledger.size_of(read, sources.files);
    } else if (!read.empty()) {
      add_figure(traits, name, ledger.size_of(read, sources.files));
    }
  }
  Hash code;
  for (const uint64_t digest : digests_) {
    code = code.with(static_cast<int64_t>(digest));
  }
  traits.own_code = !digests_.empty();
  traits.code = traits.own_code && !digests_.contains(0) ? code.value() : 0;
  // So that they are what a store gives back.
  return parse_traits(traits_text(traits));
}

}  // namespace jobfit::script
