#pragma once

#include "script/expand.h"

namespace jobfit::script {

/// Follows a shell script as far as its text and the files allow, and tells a Survey of each
/// command. Where a condition cannot be told, it follows every branch. Statements are in shell.cpp,
/// loops in shell_loops.cpp, simple commands in shell_commands.cpp and builtins in
/// shell_builtins.cpp.
class Shell {
 public:
  Shell(Survey& survey, Scope scope) : survey_(survey), scope_(std::move(scope)) {}

  /// A script's text, by whatever interpreter its first line names.
  void start_script(std::string_view text, const std::string& name);
  void start_command(std::vector<std::string> words);

 private:
  /// Of statements, functions and files together.
  static constexpr int kDeepest = 100;

  /// Whether a command succeeds; nullopt if that cannot be told.
  using Truth = std::optional<bool>;
  using Redirects = std::span<const Node* const>;
  using Way = std::function<void()>;
  enum class Flow { kOn, kContinue, kBreak, kReturn, kExit };

  struct Input {
    /// As the script names it, where it is a file.
    std::string file;
    /// What is left to read, once known.
    std::optional<std::string> text;
    bool is_document = false;
    Spot spot;
  };
  /// What a statement takes from those around it.
  struct Context {
    Manner manner;
    std::string file;
    /// For code within a word, the line of that word, or -1 on the command line.
    int line = 0;
    Input* input = nullptr;
    /// Where output is kept, if the script goes on to use it.
    std::string* output = nullptr;
    std::vector<std::string> output_files;
    /// Its status is a condition, so a program may be expected to fail.
    bool testing = false;
  };
  /// Puts the context back when it goes.
  class Within {
   public:
    explicit Within(Shell& shell) : shell_(shell), outer_(shell.context_) {}
    Within(const Within&) = delete;
    Within& operator=(const Within&) = delete;
    ~Within() { shell_.context_ = std::move(outer_); }

   private:
    Shell& shell_;
    Context outer_;
  };

  Truth run(const Node& node, Redirects redirects = {});
  Truth run_compound(const Node& node);
  Truth run_all(std::span<const Node> nodes);
  Truth run_list(const Node& node, Redirects redirects);
  Truth run_pipeline(std::span<const Node* const> stages, Redirects redirects);
  Truth run_redirected(const Node& node, Redirects outer);
  Truth run_if(std::span<const Node> clause);
  void run_case(const std::string& value, std::span<const Node> items);
  void redirect(const Node& node, Input& input, std::vector<const Node*>& arguments);
  void either(const Way& first, const Way& second);
  void in_subshell(const Way& way);
  Expander expander(const Node& owner);
  /// What it prints if `is_read`, or else the name of a pipe.
  std::string substitute(const Node& node, bool is_read);
  [[nodiscard]] Spot spot(const Node& node) const;

  void run_for(const Node& node);
  void run_while(const std::function<Truth()>& goes_on, const Way& body);
  void run_counted(const Node& node);
  void run_each(size_t count, bool count_known,
                const std::function<void(std::optional<size_t>)>& body);
  bool leaves_loop();
  void run_xargs(const Call& call);
  void run_parallel(const Call& call);

  Truth run_command(const Node& node, Redirects redirects);
  Truth dispatch(Call call);
  Truth run_external(Call& call);
  bool run_own_script(Call& call);
  void run_shell(const Call& call);
  void run_text(std::string_view text, const Spot& spot, bool is_file);
  void run_file(const Call& call, size_t at, bool sourced);
  [[nodiscard]] Call call_of(std::vector<std::string> words, Spot spot) const;
  void print(const std::string& text);
  std::string& input_text();

  void assign(const Node& node);
  void declare(const Node& node);
  Truth run_test(const Node& node);
  Truth test(std::span<const std::string> words, bool patterns);
  /// Nullopt if it is no builtin.
  std::optional<Truth> run_builtin(const Call& call);
  void change_folder(const Call& call);
  Truth run_read(const Call& call);
  Truth run_getopts(const Call& call);

  Survey& survey_;
  Scope scope_;
  Context context_;
  Flow flow_ = Flow::kOn;
  /// A branch that may have been taken has left the loop.
  bool may_have_left_ = false;
  int depth_ = 0;
  std::string no_input_;
  struct Function {
    const Node* body;
    std::string file;
  };
  std::map<std::string, Function, std::less<>> functions_;
};

}  // namespace jobfit::script
