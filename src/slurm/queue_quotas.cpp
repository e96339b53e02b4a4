#include "base/text.h"
#include "slurm/queue.h"

// `scontrol show assoc_mgr` gives each limit as LIMIT(USED), with N for none. It is the
// controller's own count, so it includes jobs that this user may not see.
namespace jobfit::slurm {
namespace {

/// "alice" of "alice(20001)".
Text before_bracket(Text text) {
  return take_until(text, '(');
}

void add_quota(Quota quota, Text value, std::vector<Quota>& quotas) {
  const auto limit = parse_real(take_until(value, '('));
  const auto used = parse_real(take_until(value, ')'));
  const auto mentions = [&](Text part) { return quota.setting.find(part) != std::string::npos; };
  const double unit = (mentions("Mins") || mentions("Wall") ? 60 : 1) *
                      amount(quota.resource == "mem" ? kMiB : int64_t{1});
  if (limit) {
    quota.limit = *limit * unit;
    quota.used = used ? std::optional(*used * unit) : std::nullopt;
    quotas.push_back(std::move(quota));
  }
}

void add_setting(Quota quota, Text setting, Text value, std::vector<Quota>& quotas) {
  quota.setting = setting;
  if (setting.find("TRES") == Text::npos) {
    add_quota(std::move(quota), value, quotas);
    return;
  }
  for (Text item : split(value, ',')) {
    quota.resource = take_until(item, '=');
    add_quota(quota, item, quotas);
  }
}

/// One association or QoS. A QoS ends in a block for each account and user: NAME={SETTING=...}.
void read_record(Text line, const QueuedJob& job, Quotas& quotas) {
  const Request& request = job.job.request;
  Quota owner{.owner = line.starts_with("QOS=") ? Quota::Owner::kQos : Quota::Owner::kAssociation};
  Text block;
  for (Text value : split_words(line.substr(0, line.find(" Comment=")))) {
    Text key = take_until(value, '=');
    if (value.starts_with('{')) {
      block = before_bracket(key);
      value.remove_prefix(1);
      key = take_until(value, '=');
    }
    value = take_until(value, '}');
    // Slurm 22.05 names a user's block by number.
    const bool others = (key.ends_with("PU") && block != request.user && block != job.uid) ||
                        (key.ends_with("PA") && block != request.account);
    if (key == "QOS" || key == "Account") {
      owner.name = value.empty() ? owner.name : before_bracket(value);
    } else if (key == "UserName") {
      owner.user = before_bracket(value);
    } else if (key == "Partition") {
      owner.partition = value;
    } else if (key == "ParentAccount" && !value.empty() && owner.user.empty()) {
      quotas.parents.emplace(owner.name, before_bracket(value));
    } else if ((key.starts_with("Grp") || key.starts_with("Max") || key == "MinTRESPJ") &&
               !others) {
      add_setting(owner, key, value, quotas.all);
    }
  }
}

}  // namespace

Result<Quotas> read_quotas(const Client& client, const QueuedJob& job) {
  TRY_ASSIGN(const std::string output,
             client.run({"scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos",
                         "users=" + job.job.request.user}));
  Quotas quotas;
  for (const Text line : split(output, '\n')) {
    if (line.starts_with("QOS=") || line.starts_with("ClusterName=")) {
      read_record(line, job, quotas);
    }
  }
  return quotas;
}

}  // namespace jobfit::slurm
