#include "service/mail.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/process.h"
#include "base/text.h"

namespace jobfit::service {
namespace {

/// SMTP allows 998 bytes to a line, and 254 to an address.
constexpr size_t kLongestLine = 990;
constexpr size_t kLongestAddress = 254;

/// Far less than the standard allows: to a mailer, | is a program, / a file, and % and ! a route.
bool is_plain(std::string_view part) {
  return !part.empty() && part.front() != '-' && std::ranges::all_of(part, [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '+' || c == '-';
  });
}

Status check_address(std::string_view address) {
  const size_t at = address.find('@');
  if (address.size() > kLongestAddress || !is_plain(address.substr(0, at)) ||
      (at != std::string_view::npos && !is_plain(address.substr(at + 1)))) {
    return fail("{} is not a plain address such as ada or ada@example.org", quote(address));
  }
  return {};
}

std::string message_of(const Mail& mail, const DigestSettings& settings) {
  std::string message = settings.from.empty() ? "" : fmt::format("From: {}\n", settings.from);
  message += fmt::format(
      "To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n",
      mail.to, printable(mail.subject));
  size_t column = 0;
  for (const char c : mail.body) {
    const bool within_character = (c & 0xc0) == 0x80;
    if (column >= kLongestLine && !within_character) {
      message += '\n';
      column = 0;
    }
    message += c;
    column = c == '\n' ? 0 : column + 1;
  }
  return message;
}

std::string first_words(const File& file) {
  std::array<char, 1024> start{};
  const ssize_t count = pread(file.descriptor(), start.data(), start.size(), 0);
  return shorten(trim({start.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}), 200);
}

/// It lives in /usr/sbin, which cron's PATH lacks.
Result<std::string> find_sendmail(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  std::vector<std::string> paths = is_path ? std::vector<std::string>() : find_in_path(name);
  paths.push_back(is_path ? name : "/usr/sbin/" + name);
  if (name.empty() || access(paths.front().c_str(), X_OK) != 0) {
    return fail("there is no program {}: install a mailer, or name its sendmail in digest.sendmail",
                quote(name));
  }
  return paths.front();
}

}  // namespace

Status check_mail_settings(const DigestSettings& settings) {
  if (!settings.domain.empty() && !is_plain(settings.domain)) {
    return fail("digest.domain: {} is not a domain such as example.org", quote(settings.domain));
  }
  TRY(settings.from.empty() ? Status() : check_address(settings.from).within("digest.from"));
  for (const std::string& admin : settings.admins) {
    TRY(check_address(admin).within("digest.admins"));
  }
  TRY(find_sendmail(settings.sendmail));
  return {};
}

Result<std::string> address_of(const std::string& user, const DigestSettings& settings) {
  const size_t at = user.find('@');
  if (at != std::string::npos && !same_letters(user.substr(at + 1), settings.domain)) {
    return fail("the name has a domain that is not digest.domain");
  }
  std::string address =
      at != std::string::npos || settings.domain.empty() ? user : user + '@' + settings.domain;
  TRY(check_address(address));
  return address;
}

Status send_mail(const Mail& mail, const DigestSettings& settings, Millis patience) {
  TRY(check_address(mail.to));
  // Files, not pipes: a mailer need not read, and may leave a child that holds them open.
  TRY_ASSIGN(const File input, File::scratch());
  TRY_ASSIGN(const File said, File::scratch());
  TRY(input.write(message_of(mail, settings)));
  lseek(input.descriptor(), 0, SEEK_SET);
  // With -i, a line that is only a dot does not end the mail. Without -t, no header is a recipient.
  Launch launch{.words = {settings.sendmail, "-i"},
                .input = input.descriptor(),
                .output = said.descriptor(),
                .errors = said.descriptor()};
  TRY_ASSIGN(launch.path, find_sendmail(settings.sendmail));
  if (!settings.from.empty()) {
    launch.words.insert(launch.words.end(), {"-f", settings.from});
  }
  launch.words.insert(launch.words.end(), {"--", mail.to});
  TRY_ASSIGN(const pid_t child, start_process(launch));
  const auto status = wait_for(child, deadline_in(patience));
  if (!status) {
    abandon(child);
    return fail("sendmail did not finish within {} s", amount(patience)).because(Cause::kTimeout);
  }
  if (const int code = exit_code_of(*status); code != 0) {
    const std::string words = first_words(said);
    return fail("sendmail exited with {}{}{}", code, words.empty() ? "" : ": ", words);
  }
  return {};
}

}  // namespace jobfit::service
