#include "job/summary.h"

#include <algorithm>

#include "base/text.h"
#include "job/pod_facts.h"

namespace jobfit {
namespace {

template <class List, class T>
bool allows(const List& list, const T& value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

bool matches(std::string_view pattern, std::string_view text) {
  if (pattern.find('*') == std::string_view::npos) {
    return pattern == text;
  }
  const std::string_view head = take_until(pattern, '*');
  if (!text.starts_with(head)) {
    return false;
  }
  text.remove_prefix(head.size());
  while (pattern.find('*') != std::string_view::npos) {
    const std::string_view piece = take_until(pattern, '*');
    const size_t at = text.find(piece);
    if (at == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(at + piece.size());
  }
  return text.ends_with(pattern);
}

bool holds(std::string_view text, std::string_view word) {
  return !std::ranges::search(text, word, [](char a, char b) {
            return to_upper(a) == to_upper(b);
          }).empty();
}

bool has_words(const JobSummary& job, const std::vector<std::string>& words) {
  return std::ranges::all_of(words, [&](std::string_view word) {
    return word.empty() || holds(job.name, word) || holds(job.user, word) ||
           holds(job.account, word) || holds(job.partition, word);
  });
}

bool may_see(const Audience& audience, const JobSummary& job) {
  const bool of_pod = is_user_of_pod(job.user, job.account);
  return (!job.user.empty() && job.user == audience.user) ||
         std::ranges::any_of(audience.accounts, [&](std::string_view account) {
           return account.starts_with(kNamespaceMark)
                      ? of_pod && account.substr(kNamespaceMark.size()) == job.account
                      : !of_pod && account == job.account;
         });
}

}  // namespace

JobSummary summarise(const Job& job, std::string_view stem) {
  const Request& request = job.request;
  return {.cluster = job.cluster,
          .user = request.user,
          .account = request.account,
          .partition = request.partition,
          .name = request.name,
          .stem = stem,
          .array = array_of(job.id),
          .state = job.state,
          .date = job.submit ? job.submit : job.start,
          .start = job.start,
          .elapsed = job.elapsed,
          .time_limit = request.time_limit,
          .cpus_chargeable = chargeable_cpus(job),
          .cpus = request.cpus,
          .cpu_millis = request.container.cpu_request,
          .gpus = request.gpus,
          .memory = request.memory,
          .peak_memory = job.usage.peak_memory,
          .cpu_time = job.usage.cpu_time,
          .gpu_time = job.usage.gpu_time,
          .gpu_model = request.gpu_model,
          .gpus_used = job.usage.gpus_used,
          .gpu_joules = job.usage.gpu_joules,
          .card_memory = job.usage.card_memory,
          .gpu_memory_need = reserves_gpu_memory(job) || ran_out_of_gpu_memory(job)
                                 ? std::nullopt
                                 : peak_on_one_gpu(job)};
}

bool JobFilter::admits(const JobSummary& job) const {
  if (audience && !may_see(*audience, job)) {
    return false;
  }
  const auto named = [&](const std::string& name) {
    return name == job.stem || matches(name, job.name);
  };
  return allows(clusters, job.cluster) && allows(users, job.user) &&
         allows(accounts, job.account) && allows(partitions, job.partition) &&
         allows(states, job.state) && (names.empty() || std::ranges::any_of(names, named)) &&
         (!since || job.date >= since) && (!until || (job.date && job.date < until)) &&
         has_words(job, words);
}

}  // namespace jobfit
