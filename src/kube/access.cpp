#include "kube/access.h"

#include <yaml-cpp/yaml.h>

#include "base/process.h"
#include "kube/members.h"

namespace jobfit::kube {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostBytes = 16 * kMiB;
constexpr Seconds kPluginPatience(60);

/// To ignore one of these would be to connect otherwise than the file says.
constexpr auto kRefused = std::to_array<std::pair<const char*, std::string_view>>({
    {"insecure-skip-tls-verify", "jobfit always checks the server, so give certificate-authority"},
    {"proxy-url", "jobfit uses no proxy"},
    {"auth-provider", "use an exec plugin, a token or a client certificate"},
    {"username", "use an exec plugin, a token or a client certificate"},
    {"as", "jobfit acts as nobody else, so use that account's own token"},
});

/// A cluster, user or context, with the file that its paths start from.
struct Entry {
  YAML::Node node;
  fs::path file;
};

std::string text_in(const YAML::Node& table, const std::string& key) {
  return table.IsMap() && table[key] && table[key].IsScalar() ? table[key].Scalar() : "";
}

YAML::Node part_of(const YAML::Node& table, const std::string& key) {
  return table.IsMap() && table[key] ? table[key] : YAML::Node();
}

std::string path_in(const Entry& entry, const std::string& key) {
  const std::string path = text_in(entry.node, key);
  return path.empty() ? "" : (entry.file.parent_path() / path).string();
}

Result<std::string> from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text) {
    if (const size_t digit = kDigits.find(c); digit != std::string_view::npos) {
      bits = (bits << 6 | static_cast<uint32_t>(digit)) & 0xffff;
      count += 6;
    } else if (c != '=' && !is_space(c)) {
      return fail("it is not base64");
    }
    if (count >= 8) {
      count -= 8;
      bytes += static_cast<char>(bits >> count);
    }
  }
  return bytes;
}

/// KEY-data outranks the file that KEY names.
Result<std::string> pem_in(const Entry& entry, const std::string& key) {
  const std::string data = text_in(entry.node, key + "-data");
  const std::string path = path_in(entry, key);
  if (data.empty() && path.empty()) {
    return std::string();
  }
  TRY_ASSIGN(std::string text,
             (data.empty() ? read_file(path, kMostBytes) : from_base64(data)).within(key));
  // An empty authority must not come to mean the system's.
  return text.empty() ? Result<std::string>(fail("{} is empty", key)) : text;
}

/// Of several files, the first to have a name wins.
Result<Entry> named(const std::vector<Entry>& files, const std::string& kind,
                    const std::string& name) {
  for (const Entry& file : files) {
    for (const YAML::Node& item : part_of(file.node, kind + 's')) {
      if (text_in(item, "name") != name) {
        continue;
      }
      const YAML::Node node = part_of(item, kind);
      for (const auto& [key, remedy] : kRefused) {
        if (!text_in(node, key).empty() ? part_of(node, key).as<bool>(true)
                                        : part_of(node, key).IsMap()) {
          return fail("the {} {} has {}: {}", kind, quote(name), key, remedy);
        }
      }
      return Entry{node, file.file};
    }
  }
  return fail("there is no {} {}", kind, quote(name));
}

Status run_plugin(const Entry& plugin, const Entry& cluster, Access& access) {
  const std::string command = text_in(plugin.node, "command");
  if (command.empty() || text_in(plugin.node, "interactiveMode") == "Always") {
    return fail("it needs a command that runs without a terminal");
  }
  Launch launch{
      .words = {command.find('/') == std::string::npos ? command : path_in(plugin, "command")}};
  for (const YAML::Node& word : part_of(plugin.node, "args")) {
    launch.words.push_back(word.Scalar());
  }
  for (const YAML::Node& variable : part_of(plugin.node, "env")) {
    launch.environment[text_in(variable, "name")] = text_in(variable, "value");
  }
  Json spec = {{"interactive", false}};
  if (part_of(plugin.node, "provideClusterInfo").as<bool>(false)) {
    const std::string& pem = access.tls.authorities;
    spec["cluster"] = {
        {"server", access.url},
        {"tls-server-name", text_in(cluster.node, "tls-server-name")},
        {"certificate-authority-data",
         YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(pem.data()), pem.size())}};
  }
  launch.environment["KUBERNETES_EXEC_INFO"] = Json{
      {"apiVersion", text_in(plugin.node, "apiVersion")},
      {"kind", "ExecCredential"},
      {"spec", spec}}.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string output;
  TRY_ASSIGN(const Captured run,
             capture(launch, deadline_in(kPluginPatience), [&](std::string_view piece) {
               output += piece;
               return output.size() > kMostBytes ? fail("it prints too much") : Status();
             }));
  if (run.timed_out || run.exit_code != 0) {
    return fail("{} {}: {}", quote(command), run.timed_out ? "did not end" : "failed",
                printable(trim(run.errors)));
  }
  const Json status = member(Json::parse(output, nullptr, false), "status");
  access.token = text_at(status, "token");
  access.tls.certificate = text_at(status, "clientCertificateData");
  access.tls.key = text_at(status, "clientKeyData");
  return access.token.empty() && access.tls.certificate.empty()
             ? fail("{} gave no token and no certificate", quote(command))
             : Status();
}

Result<Access> access_in(const std::vector<Entry>& files, std::string context_name) {
  for (const Entry& file : files) {
    context_name = context_name.empty() ? text_in(file.node, "current-context") : context_name;
  }
  if (context_name.empty()) {
    return fail("there is no current-context: name one with --context");
  }
  TRY_ASSIGN(const Entry context, named(files, "context", context_name));
  TRY_ASSIGN(const Entry cluster, named(files, "cluster", text_in(context.node, "cluster")));
  Access access{.url = text_in(cluster.node, "server")};
  access.tls.server_name = text_in(cluster.node, "tls-server-name");
  TRY_ASSIGN(access.tls.authorities, pem_in(cluster, "certificate-authority"));
  if (text_in(context.node, "user").empty()) {
    return access;
  }
  TRY_ASSIGN(const Entry user, named(files, "user", text_in(context.node, "user")));
  access.token = text_in(user.node, "token");
  access.token_file = path_in(user, "tokenFile");
  TRY_ASSIGN(access.tls.certificate, pem_in(user, "client-certificate"));
  TRY_ASSIGN(access.tls.key, pem_in(user, "client-key"));
  if (const YAML::Node plugin = part_of(user.node, "exec");
      plugin.IsMap() && access.token.empty() && access.token_file.empty() &&
      access.tls.key.empty()) {
    TRY(run_plugin({plugin, user.file}, cluster, access).within("the exec plugin"));
  }
  return access;
}

Result<Access> from_files(const std::vector<std::string>& paths, const std::string& context) {
  std::string place;
  try {
    std::vector<Entry> files;
    for (const std::string& path : paths) {
      place = printable(path);
      TRY_ASSIGN(const std::string text, read_file(path, kMostBytes));
      std::error_code ignored;
      files.push_back({YAML::Load(text), fs::absolute(path, ignored)});
    }
    place = printable(join(paths, ":"));
    return access_in(files, context).within(place);
  } catch (const YAML::Exception& error) {
    return fail("{} is not a kubeconfig: {}", place, printable(error.what()));
  }
}

Result<Access> from_pod(const std::string& host) {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  Access access{.url = fmt::format("https://{}:{}",
                                   host.find(':') == std::string::npos ? host : '[' + host + ']',
                                   environment_value("KUBERNETES_SERVICE_PORT").value_or("443")),
                .token_file = folder + "token"};
  TRY_ASSIGN(access.tls.authorities,
             read_file(folder + "ca.crt", kMostBytes).within("this pod's service account"));
  return access;
}

}  // namespace

Result<Access> find_access(const std::string& kubeconfig, const std::string& context) {
  if (!kubeconfig.empty()) {
    return from_files({kubeconfig}, context);
  }
  const auto listed = environment_value("KUBECONFIG");
  if (const auto host = environment_value("KUBERNETES_SERVICE_HOST");
      host && !listed && context.empty()) {
    return from_pod(*host);
  }
  const std::string places =
      listed.value_or(environment_value("HOME").value_or("~") + "/.kube/config");
  std::vector<std::string> paths;
  for (const std::string_view path : split(places, ':')) {
    if (std::error_code ignored; fs::exists(path, ignored)) {
      paths.emplace_back(path);
    }
  }
  if (paths.empty()) {
    return fail("there is no kubeconfig at {}: name one with --kubeconfig", printable(places));
  }
  return from_files(paths, context);
}

}  // namespace jobfit::kube
