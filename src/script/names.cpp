#include "script/names.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "script/letters.h"

namespace jobfit::script {
namespace {

constexpr Text kOutputWords =
    "o of out output outputs outfile outdir outpath outprefix save saved dest destination dst log "
    "logs logdir logfile tmp temp tmpdir tempdir scratch checkpoint checkpoints ckpt result "
    "results report cache prefix workdir work export write";
constexpr Text kInputWords = "if in input inputs infile indir";
constexpr Text kPathWords =
    "data dataset datadir file files filename path dir directory folder root ref reference reads "
    "genome db database src source corpus fasta fastq bam vcf weights";
constexpr Text kSettingsWords =
    "config configs conf cfg settings params parameters hparams options deepspeed";
/// Last words that make a name describe a file, where it would otherwise name one.
constexpr Text kFormWords = "format fmt type mode dtype precision";
constexpr Text kNoSizeWords =
    "seed seeds port id ids uid pid date year month day timestamp lr learning decay momentum "
    "dropout eps epsilon idx index fold version verbose verbosity gpu device random rng "
    "alpha beta gamma temperature log logging print";
constexpr Text kSizeWords =
    "n num number size count batch epochs epoch steps iters iterations max workers threads jobs "
    "cpus cores procs processes dim dims hidden layers heads depth width height length len samples "
    "rows cols columns features estimators components clusters resolution mem memory chunksize "
    "nrows shape np";
constexpr Text kThreadNames =
    "threads nthreads n_threads num_threads thread_count n_jobs njobs num_workers ncpus n_cpus "
    "num_cpus ncores n_cores num_cores dataloader_num_workers";
constexpr Text kFreeTextWords =
    "name names tag tags title label comment note notes desc description user username email mail "
    "host hostname addr address url uri endpoint project entity group account sample subject "
    "patient run experiment exp prompt message msg text author key owner login query pattern";
/// Words for a setting that mean little without the section that they stand in.
constexpr Text kVagueWords = "n size count num dim name type path dir file root enabled";

/// In small letters, with '_' between the words.
std::string snake(Text name) {
  std::string text;
  char before = '_';
  for (const char c : name) {
    const bool capital = c >= 'A' && c <= 'Z';
    const bool part = is_letter(c) || is_digit(c);
    if ((!part || (capital && before >= 'a' && before <= 'z')) && !text.empty() &&
        text.back() != '_') {
      text += '_';
    }
    if (part) {
      text += capital ? static_cast<char>(c + 32) : c;
    }
    before = c;
  }
  return text;
}

bool has_word(Text name, Text list) {
  const std::string text = snake(name);
  for (Text rest = text; !rest.empty();) {
    const Text word = take_until(rest, '_');
    if (listed(list, word.substr(0, word.find_last_not_of("0123456789") + 1))) {
      return true;
    }
  }
  return false;
}

bool is_date(Text word) {
  return word.size() == 8 && all_digits(word) &&
         (word.starts_with("19") || word.starts_with("20")) && word.substr(4, 2) >= "01" &&
         word.substr(4, 2) <= "12" && word.substr(6) >= "01" && word.substr(6) <= "31";
}

}  // namespace

bool listed(Text list, Text word) {
  for (size_t at = 0; !word.empty() && (at = list.find(word, at)) != Text::npos; ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) {
      return word.find(' ') == Text::npos;
    }
  }
  return false;
}

std::string setting_name(Text name) {
  size_t dot = name.rfind('.');
  if (dot != Text::npos && dot > 0 && listed(kVagueWords, name.substr(dot + 1))) {
    dot = name.rfind('.', dot - 1);
  }
  return snake(name.substr(dot + 1));
}

Role role_of(Text name) {
  const std::string text = snake(name);
  if (listed(kFormWords, Text(text).substr(text.rfind('_') + 1))) {
    return Role::kValue;
  }
  if (has_word(text, kOutputWords)) {
    return Role::kOutput;
  }
  if (has_word(text, kInputWords) || names_settings(text)) {
    return Role::kInput;
  }
  return has_word(text, kPathWords) ? Role::kGuess : Role::kValue;
}

bool names_no_size(Text name) {
  const std::string text = snake(name);
  return has_word(text, kNoSizeWords) || listed("local_rank node_rank", text);
}

bool names_size(Text name) {
  return has_word(name, kSizeWords) || names_threads(name);
}

bool names_threads(Text name) {
  return listed(kThreadNames, snake(name));
}

bool names_free_text(Text name) {
  return has_word(name, kFreeTextWords) && !has_word(name, "model");
}

bool names_settings(Text name) {
  return has_word(name, kSettingsWords);
}

bool looks_like_path(Text word) {
  if (word.find_first_of("\n;(){}|") != Text::npos) {
    return false;
  }
  const size_t dot = word.rfind('.');
  const Text ending = dot == Text::npos ? "" : word.substr(dot + 1);
  return word.find('/') != Text::npos ||
         (ending.size() <= 8 && std::ranges::any_of(ending, is_letter) && !parse_amount(word) &&
          ending.find(' ') == Text::npos);
}

bool looks_like_output(Text path) {
  const size_t slash = path.rfind('/');
  const size_t from = slash == Text::npos || slash == 0 ? 0 : path.rfind('/', slash - 1) + 1;
  return has_word(path.substr(slash + 1), "out output outfile result results") ||
         listed("out output outputs results logs", path.substr(from, slash - from));
}

bool is_plain_word(Text word) {
  return !word.empty() && word.size() <= 20 && std::ranges::any_of(word, is_letter) &&
         !looks_like_path(word) && is_made_of(word, "_-+.");
}

std::optional<double> parse_amount(Text word) {
  if (word.empty() || is_date(word) || (word.size() > 1 && word[0] == '0' && is_digit(word[1]))) {
    return std::nullopt;
  }
  const size_t end = word.find_last_of("0123456789.") + 1;
  const Text unit = word.substr(end);
  const auto multiple = unit.empty() ? 1 : size_multiple(unit.front());
  const auto number = parse_real(word.substr(0, end));
  if (!number || !multiple || std::abs(*number) > 1e18 ||
      (unit.size() > 1 && !listed("B b iB", unit.substr(1)))) {
    return std::nullopt;
  }
  return *number * static_cast<double>(*multiple);
}

}  // namespace jobfit::script
