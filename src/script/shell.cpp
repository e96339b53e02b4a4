#include "script/shell.h"

#include <algorithm>

#include "base/text.h"
#include "script/holes.h"

namespace jobfit::script {
namespace {

bool reads_lines(const Node& stage) {
  const Text text = stage.text;
  return text.starts_with("while") || text.starts_with("xargs") || text.starts_with("parallel");
}

}  // namespace

Spot Shell::spot(const Node& node) const {
  return {context_.file, context_.line != 0 ? std::max(context_.line, 0) : node.line};
}

Expander Shell::expander(const Node& owner) {
  return {scope_, survey_, owner, [this](const Node& node) {
            return substitute(node, node.type == "command_substitution");
          }};
}

std::string Shell::substitute(const Node& node, bool is_read) {
  const Within within(*this);
  std::string printed;
  context_.output = is_read ? &printed : nullptr;
  context_.output_files.clear();
  context_.manner.feeds = true;
  in_subshell([&] { run_all(node.children); });
  return is_read ? printed : "/dev/fd/63";
}

void Shell::in_subshell(const Way& way) {
  if (survey_.spend(scope_.weight())) {
    Scope outer = scope_;
    way();
    scope_ = std::move(outer);
    flow_ = Flow::kOn;
  }
}

void Shell::either(const Way& first, const Way& second) {
  if (!survey_.spend(2 * scope_.weight())) {
    return;
  }
  const Within within(*this);
  context_.manner.sure = false;
  const size_t printed = context_.output != nullptr ? context_.output->size() : 0;
  Scope other = scope_;
  first();
  const Flow first_flow = std::exchange(flow_, Flow::kOn);
  std::swap(other, scope_);
  second();
  may_have_left_ = may_have_left_ || first_flow == Flow::kBreak || flow_ == Flow::kBreak;
  // What follows is reached only by the branch that goes on.
  if (first_flow < flow_) {
    scope_ = std::move(other);
  } else if (first_flow == flow_) {
    scope_.blend(other);
  }
  flow_ = std::min(flow_, first_flow);
  if (context_.output != nullptr && context_.output->size() > printed) {
    context_.output->replace(printed, std::string::npos, anything("either"));
  }
}

Shell::Truth Shell::run(const Node& node, Redirects redirects) {
  if (flow_ != Flow::kOn || !survey_.spend(1)) {
    return std::nullopt;
  }
  if (depth_ >= kDeepest) {
    survey_.lose_track(spot(node), "the script nests too deeply to be followed");
    return std::nullopt;
  }
  ++depth_;
  Truth truth;
  if (node.type == "command") {
    truth = run_command(node, redirects);
  } else if (node.type == "list") {
    truth = run_list(node, redirects);
  } else if (node.type == "pipeline") {
    truth = run_pipeline(node.parts(), redirects);
  } else if (node.type == "redirected_statement") {
    truth = run_redirected(node, redirects);
  } else {
    const Within within(*this);
    Input input;
    std::vector<const Node*> unused;
    for (const Node* each : redirects) {
      redirect(*each, input, unused);
    }
    truth = run_compound(node);
  }
  --depth_;
  return truth;
}

Shell::Truth Shell::run_compound(const Node& node) {
  const Text type = node.type;
  Truth truth = true;
  if (type == "variable_assignment") {
    assign(node);
  } else if (type == "declaration_command" || type == "unset_command") {
    declare(node);
  } else if (type == "test_command") {
    truth = run_test(node);
  } else if (type == "if_statement") {
    truth = run_if(node.children);
  } else if (type == "case_statement") {
    run_case(expander(node).whole(node["value"].text), node.children);
  } else if (type == "for_statement") {
    run_for(node);
  } else if (type == "c_style_for_statement") {
    run_counted(node);
  } else if (type == "while_statement") {
    run_while(
        [&] {
          const Within within(*this);
          context_.testing = true;
          const Truth met = run_all(std::span(node.children).first(node.children.size() - 1));
          return met && node.text.starts_with("until") ? !*met : met;
        },
        [&] { run(node["body"]); });
  } else if (type == "function_definition") {
    functions_[std::string(node["name"].text)] = {&node["body"], context_.file};
  } else if (type == "subshell") {
    in_subshell([&] { truth = run_all(node.children); });
  } else if (type == "file_redirect") {
    // As in $(<file).
    const std::string* text = survey_.text_of(
        survey_.locate(scope_.folder, expander(node).whole(node["destination"].text)));
    print(text != nullptr ? *text : anything(node.text));
  } else {
    if (type == "ERROR") {
      survey_.lose_track(spot(node), "this could not be parsed");
      context_.manner.sure = false;
    }
    truth = run_all(node.children);
  }
  return truth && type == "negated_command" ? !*truth : truth;
}

Shell::Truth Shell::run_all(std::span<const Node> nodes) {
  Truth truth = true;
  for (const Node& node : nodes) {
    survey_.signs.may_use_cpus = survey_.signs.may_use_cpus || node.type == "&";
    if (node.named && node.type != "comment" && node.field != "value") {
      truth = run(node);
    }
  }
  return truth;
}

Shell::Truth Shell::run_list(const Node& node, Redirects redirects) {
  const auto parts = node.parts();
  const bool needs_failure = std::ranges::count(node.children, "||", &Node::type) > 0;
  const Truth left = parts.empty() ? std::nullopt : run(*parts.front());
  if (parts.size() < 2 || left == needs_failure || flow_ != Flow::kOn) {
    return left;
  }
  if (left) {
    return run(*parts.back(), redirects);
  }
  either([&] { run(*parts.back(), redirects); }, [] {});
  return std::nullopt;
}

Shell::Truth Shell::run_pipeline(std::span<const Node* const> stages, Redirects redirects) {
  survey_.signs.widest = std::max(survey_.signs.widest, std::ssize(stages));
  const bool is_read =
      context_.output != nullptr ||
      std::ranges::any_of(stages, [](const Node* stage) { return reads_lines(*stage); });
  Input piped;
  Truth truth;
  for (const Node* const& stage : stages) {
    const Within within(*this);
    std::string printed;
    const bool last = &stage == &stages.back();
    context_.input = &stage == stages.data() ? context_.input : &piped;
    if (!last) {
      context_.output = is_read ? &printed : nullptr;
      context_.output_files.clear();
      context_.manner.feeds = true;
    }
    truth = run(*stage, last ? redirects : Redirects());
    piped = {.text = is_read ? printed : anything("pipe")};
  }
  return truth;
}

Shell::Truth Shell::run_redirected(const Node& node, Redirects outer) {
  // The grammar hangs them on a whole list or pipeline, where they belong to its last command.
  std::vector<const Node*> redirects;
  for (const Node* part : node.parts()) {
    if (part->type.ends_with("_redirect")) {
      redirects.push_back(part);
    }
  }
  redirects.insert(redirects.end(), outer.begin(), outer.end());
  const Truth truth = run(node["body"], redirects);
  // And it puts the rest of a here-document's line within the document.
  for (const Node& part : node["redirect"].type == "heredoc_redirect"
                              ? std::span(node["redirect"].children)
                              : std::span<const Node>()) {
    if (part.type == "pipeline" ||
        (part.field == "right" && node["redirect"]["operator"].text == "&&")) {
      run(part);
    }
  }
  return truth;
}

void Shell::redirect(const Node& node, Input& input, std::vector<const Node*>& arguments) {
  const auto parts = node.parts();
  if (node.type == "herestring_redirect" && !parts.empty()) {
    input = {"", expander(node).whole(parts.back()->text) + '\n', true};
    context_.input = &input;
    return;
  }
  Text sign;
  bool quoted = false;
  for (const Node& part : node.children) {
    if (!part.named) {
      sign = sign.empty() ? part.text : sign;
    } else if (part.type == "heredoc_start") {
      quoted = part.text.find_first_of("'\"\\") != Text::npos;
    } else if (part.type == "heredoc_body") {
      input = {"", quoted ? std::string(part.text) : expander(node).document(part.text), true};
      context_.input = &input;
    } else if (part.field == "redirect") {
      redirect(part, input, arguments);
    } else if (part.field == "argument" ||
               (part.field == "destination" && &part != &node["destination"])) {
      arguments.push_back(&part);
    } else if (part.field == "destination" && sign == "<" && part.type == "process_substitution") {
      input = {"", substitute(part, true)};
      context_.input = &input;
    } else if (part.field == "destination" && sign == "<") {
      input = {.file = expander(node).whole(part.text), .spot = spot(node)};
      context_.input = &input;
    } else if (part.field == "destination" && !all_digits(part.text)) {
      const std::string file = expander(node).whole(part.text);
      const Call call = call_of({}, spot(node));
      survey_.check_output_folder(call, file);
      if (node["descriptor"].text == "2" || sign.ends_with(">>")) {
        survey_.wrote(call, file);
      } else if (!file.starts_with("/dev/") || file.starts_with("/dev/shm/")) {
        context_.output_files = {file};
        survey_.wrote(call, file);
      }
      if (node["descriptor"].text != "2") {
        context_.output = nullptr;
        context_.manner.feeds = true;
      }
    }
  }
}

Shell::Truth Shell::run_if(std::span<const Node> clause) {
  // An elif clause holds its own condition and commands, and the other clauses follow it.
  const bool nested = !clause.empty() && clause.front().type.ends_with("_clause");
  const std::span<const Node> own = nested ? clause.front().children : clause;
  const auto then = std::ranges::find(own, "then", &Node::type);
  if (then == own.end()) {
    return run_all(own);
  }
  const auto end = std::find_if(then, own.end(),
                                [](const Node& node) { return node.type.ends_with("_clause"); });
  const auto rest = nested ? clause.subspan(1) : std::span(end, own.end());
  const bool testing = std::exchange(context_.testing, true);
  const Truth met = run_all({own.begin(), then});
  context_.testing = testing;
  const Way yes = [&] { run_all({then, end}); };
  const Way no = [&] {
    const auto next =
        std::ranges::find_if(rest, [](const Node& node) { return node.type.ends_with("_clause"); });
    if (survey_.spend(rest.size())) {
      run_if({next, rest.end()});
    }
  };
  met ? (*met ? yes : no)() : either(yes, no);
  return std::nullopt;
}

void Shell::run_case(const std::string& value, std::span<const Node> items) {
  for (size_t at = 0; at < items.size(); ++at) {
    const Node& item = items[at];
    Truth met = false;
    for (const Node& part : item.children) {
      if (item.type == "case_item" && part.field == "value" && met != true) {
        const std::string pattern = expander(item).pattern(part.text);
        const bool told = pattern == "*" || (known(value) && known(pattern));
        met = !told ? std::nullopt : matches(pattern, value) ? true : met;
      }
    }
    if (met == true) {
      run_all(item.children);
      return;
    }
    if (!met && survey_.spend(items.size())) {
      either([&] { run_all(item.children); }, [&] { run_case(value, items.subspan(at + 1)); });
      return;
    }
  }
}

}  // namespace jobfit::script
