#include "insight/log_judge.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace jobfit::insight {
namespace {

using enum FailureCause;
using enum Weight;

constexpr size_t kLongestLine = 1000;
constexpr size_t kMostLines = 6;
/// Lines of a message after its first.
constexpr int kMessageLines = 5;
/// Other ranks' lines within one traceback.
constexpr int64_t kMostStrays = 50;

// Work, in lines of progress. Ten lines of any other kind count as one.
constexpr int64_t kSomeWork = 3;
constexpr int64_t kMuchWork = 10;
constexpr int64_t kLinesAStep = 10;

bool is_control_flow(Text name) {
  return name == "KeyError" || name == "StopIteration" || name.ends_with("queue.Empty");
}

/// The first cause, with the lines of the other signs that agree with it.
Sign summary_of(std::span<const Sign> signs) {
  const Sign& chosen = first_cause(signs);
  Sign summary = chosen;
  summary.lines.clear();
  for (const Sign& sign : signs) {
    const bool agrees =
        sign.cause == chosen.cause && (sign.cause != kProgramError || chosen.weight < kError);
    if (&sign == &chosen || (agrees && summary.lines.size() < kMostLines)) {
      summary.lines.insert(summary.lines.end(), sign.lines.begin(), sign.lines.end());
    }
  }
  return summary;
}

}  // namespace

void LogJudge::begin_file(std::string name) {
  file_ = std::move(name);
  last_line_.clear();
  traceback_.reset();
  open_for_ = warning_for_ = 0;
}

void LogJudge::add(std::optional<int64_t> number, Text line) {
  number_ = number;
  const bool alert = !signs_.empty() || traceback_ || warning_for_ > 0;
  if (const bool matters = may_matter(line); alert || matters) {
    read(line, matters);
  }
  last_line_ = line;
}

LogLine LogJudge::keep(Text line, size_t at) const {
  const size_t from = line.size() > kLongestLine && at > kLongestLine / 2 ? at - 60 : 0;
  return {file_, number_, std::string(trim(line.substr(from, kLongestLine)))};
}

bool LogJudge::follow_traceback(Text line, const LineShape& shape, Cue cue) {
  if (cue == Cue::kTraceback || cue == Cue::kIgnored) {
    const Cue announcement = cue_of(last_line_, shape_of(last_line_));
    traceback_ =
        Traceback{.ignored = cue == Cue::kIgnored || announcement == Cue::kIgnored || shape.aside};
    announced_ = signs_.empty() ? announcement == Cue::kHandled : announced_;
    open_for_ = open_to_chain_ ? open_for_ : 0;
    return true;
  }
  if (traceback_ && cue == Cue::kFrame) {
    traceback_->frame = keep(line, 0);
    traceback_->strays = 0;
  }
  return cue == Cue::kFrame || (traceback_ && shape.indented &&
                                !is_exception_name(leading_name(shape.body)) && cue != Cue::kFatal);
}

void LogJudge::read(Text line, bool may_have_rule) {
  LineShape shape = shape_of(line);
  // An exception group sets its lines behind a bar.
  if (traceback_ && shape.body.starts_with("| ")) {
    shape = shape_of(shape.body.substr(1));
  }
  const Cue cue = cue_of(line, shape);
  const RuleFound found = may_have_rule ? rule_for(line, shape) : RuleFound();
  const LogRule* rule = found.rule;
  const bool in_warning = std::exchange(warning_for_, std::max(warning_for_ - 1, 0)) > 0;
  if (rule != nullptr && rule->weight == kVerdict && cue != Cue::kQuote) {
    add_sign({rule->cause, kVerdict, {keep(line, found.at)}, rule->fix});
    return;
  }
  if (cue == Cue::kQuote || follow_traceback(line, shape, cue)) {
    return;
  }
  const Text name = leading_name(shape.body);
  const bool ends_traceback = traceback_ && name.size() > 3 &&
                              (name.find('.') != Text::npos || is_control_flow(name) ||
                               (traceback_->frame && traceback_->strays == 0));
  if (!shape.aside && (is_exception_name(name) || ends_traceback || cue == Cue::kFatal)) {
    // R's try() prints an error just as one that halts it.
    announced_ = announced_ || (signs_.empty() && shape.body.starts_with("Error in "));
    add_exception(line, name, found);
    return;
  }
  if (traceback_ && (++traceback_->strays > kMostStrays || is_exception_name(name))) {
    traceback_.reset();
  }
  // R gives the reason for an error in a warning after it.
  const bool explains = open_for_ > 0 && !open_to_chain_;
  if (cue == Cue::kWarning && !explains) {
    warning_for_ = 2;
  }
  const bool harmless = shape.aside || cue == Cue::kWarning || cue == Cue::kHandled ||
                        cue == Cue::kHarmless ||
                        (in_warning && (shape.indented || shape.body.starts_with("In ")));
  if (rule != nullptr && !harmless) {
    // The script's next command, which misses what the failed one was to make, is no explanation.
    const bool continues = shape.indented || shape.body.starts_with("In ") ||
                           shape.body.starts_with("cannot ") ||
                           shape_of(last_line_).body.starts_with("Error using ");
    open_for_ = rule->weight == kComplaint && !continues ? 0 : open_for_;
    const Weight weight = shape.fatal && rule->weight == kComplaint ? kError : rule->weight;
    add_sign({rule->cause, weight, {keep(line, found.at)}, rule->fix});
  } else if (shape.error && !harmless && !shape.body.empty()) {
    add_sign({kProgramError, shape.fatal ? kExit : kComplaint, {keep(line, 0)}});
  } else {
    add_ordinary(shape, cue);
  }
}

void LogJudge::add_exception(Text line, Text name, RuleFound found) {
  const auto traceback = std::exchange(traceback_, std::nullopt);
  if (traceback && traceback->ignored) {
    return;
  }
  Sign sign{.lines = {keep(line, found.at)}};
  if (found.rule != nullptr) {
    sign.cause = found.rule->cause;
    sign.weight = found.rule->weight == kComplaint ? kError : found.rule->weight;
    sign.fix = found.rule->fix;
  }
  if (traceback && traceback->frame) {
    sign.lines.insert(sign.lines.begin(), *traceback->frame);
  }
  const bool first = std::ranges::count(signs_, kError, &Sign::weight) == 0;
  add_sign(std::move(sign));
  open_to_chain_ = first && open_for_ > 0 && is_control_flow(name);
}

void LogJudge::add_sign(Sign sign) {
  if (!signs_.empty() && starts_afresh(sign)) {
    pass();
  }
  // A launcher's report of a failure shows that the last error was not got over after all.
  if (signs_.empty() && passed_lately_ && sign.weight <= kExit && sign.cause == kProgramError) {
    signs_.push_back(*passed_);
  }
  passed_lately_ = false;
  quiet_ = 0;
  const bool bare = sign.cause == kProgramError;
  if (open_for_ > 0 && !bare && sign.weight != kVerdict && sign.cause != kCrash &&
      (sign.weight > kExit || open_to_chain_)) {
    Sign& error = signs_.back();
    error.cause = sign.cause;
    error.weight = sign.weight == kComplaint ? kError : sign.weight;
    error.fix = sign.fix;
    error.lines.insert(error.lines.end(), sign.lines.begin(), sign.lines.end());
    open_for_ = 0;
    return;
  }
  if (std::ranges::any_of(signs_, [&](const Sign& each) {
        return each.cause == sign.cause && each.weight == sign.weight;
      })) {
    // C++ and Java name an exception on one line, and say more on the next.
    if (open_for_ == kMessageLines && bare && sign.weight == kError && !open_to_chain_ &&
        signs_.back().lines.size() < 2) {
      signs_.back().lines.push_back(std::move(sign.lines.back()));
    }
    return;
  }
  open_for_ = bare && sign.weight == kError && sign.fix.empty() ? kMessageLines : 0;
  open_to_chain_ = false;
  signs_.push_back(std::move(sign));
}

void LogJudge::add_ordinary(const LineShape& shape, Cue cue) {
  if (signs_.empty() || shape.body.empty() || (shape.indented && cue == Cue::kNone)) {
    return;
  }
  open_for_ = std::max(open_for_ - 1, 0);
  steps_ += cue == Cue::kProgress ? 1 : 0;
  const bool handled = cue == Cue::kHandled && quiet_ < 2;
  const bool slight =
      announced_ || (only_complaints() && first_cause(signs_).cause == kProgramError);
  // A progress bar draws itself once more as its program dies, and the script may then say "done".
  const bool succeeded =
      cue == Cue::kSuccess && (slight || (steps_ > 0 && only_complaints()) || worked(kSomeWork));
  const bool requeued = cue == Cue::kSuccess && steps_ >= kSomeWork && is_stop(signs_.back());
  ++quiet_;
  if (requeued || ((handled || succeeded || (announced_ && steps_ > 1)) && could_be_caught())) {
    pass();
    passed_lately_ = handled;
  }
}

bool LogJudge::starts_afresh(const Sign& sign) const {
  if (only_complaints()) {
    return worked(kSomeWork);
  }
  const bool tells = sign.weight >= kError || (sign.weight == kExit && sign.cause != kProgramError);
  if (!could_be_caught()) {
    return sign.weight >= kError && steps_ >= kMuchWork &&
           (sign.cause != kCommunication || is_stop(signs_.back()));
  }
  // Other ranks go on for a while before they miss the one that died.
  if (sign.cause == kCommunication || sign.weight == kExit) {
    return (tells || sign.weight == kLostPeer) && steps_ >= kMuchWork * 2;
  }
  return tells && (steps_ >= kSomeWork || worked(is_stop(sign) ? kSomeWork * 2 : kMuchWork));
}

bool LogJudge::only_complaints() const {
  return std::ranges::count(signs_, kComplaint, &Sign::weight) == std::ssize(signs_);
}

bool LogJudge::could_be_caught() const {
  return std::ranges::none_of(signs_, [](const Sign& sign) {
    return sign.weight <= kExit || sign.weight == kVerdict || sign.cause == kCrash;
  });
}

bool LogJudge::worked(int64_t steps) const {
  return steps_ + quiet_ / kLinesAStep >= steps;
}

/// For a log that ends with no word on how the job did. Some sites add dozens of lines to each.
bool LogJudge::got_over_it() const {
  const FailureCause cause = first_cause(signs_).cause;
  if (only_complaints()) {
    return steps_ >= kSomeWork || worked(cause == kProgramError ? 1 : kMuchWork);
  }
  const bool grave =
      cause == kHostOom || cause == kGpuOom || cause == kGpuFault || cause == kDiskFull;
  return could_be_caught() && !grave && steps_ >= kMuchWork * 2;
}

void LogJudge::pass() {
  passed_ = summary_of(signs_);
  signs_.clear();
  steps_ = quiet_ = open_for_ = 0;
  announced_ = open_to_chain_ = false;
}

LogVerdict LogJudge::verdict() const {
  if (signs_.empty()) {
    // The log stops within a traceback, or its end was beyond recognition.
    const bool cut =
        traceback_ && !traceback_->ignored && traceback_->frame && traceback_->strays < kSomeWork;
    return {cut ? std::optional(Sign{.lines = {*traceback_->frame}}) : std::nullopt, passed_};
  }
  return got_over_it() ? LogVerdict{std::nullopt, summary_of(signs_)}
                       : LogVerdict{summary_of(signs_), passed_, worked(kMuchWork)};
}

}  // namespace jobfit::insight
