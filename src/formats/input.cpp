#include "formats/input.h"

#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>

#include "formats/limits.h"
#include "formats/recording.h"

namespace jobfit::formats {
namespace {

using namespace std::string_view_literals;

constexpr size_t kPieceBytes = 256 * kKiB;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

constexpr auto kForeignFormats = std::to_array<Signature>({
    {"PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save the sheet as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook: save the sheet as CSV"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd: pipe it in, as in zstdcat FILE | jobfit import -"},
    {"\xfd\x37zXZ", "compressed with xz: pipe it in, as in xzcat FILE | jobfit import -"},
    {"BZh", "compressed with bzip2: pipe it in, as in bzcat FILE | jobfit import -"},
    {"\x1f\x8b", "gzipped twice: unpack it once with gunzip"},
    {"SQLite format 3", "a database, not a history file: a store is named with --db"},
    {"%PDF-", "a PDF document, not a history file"},
    {"\x7f\x45LF", "a program, not a history file"},
});

constexpr auto kByteOrderMarks = std::to_array<Signature>({
    {"\xef\xbb\xbf", ""},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
});

/// With no byte-order mark, UTF-16 shows by the zero half of each ASCII character.
std::string_view guess_wide_encoding(std::string_view text) {
  std::array<size_t, 2> zeros{};
  text = text.substr(0, 256);
  for (size_t i = 0; i < text.size(); ++i) {
    zeros[i % 2] += text[i] == '\0' ? 1 : 0;
  }
  if (zeros[1] > text.size() / 3 && zeros[0] < text.size() / 8) {
    return "UTF-16LE";
  }
  return zeros[0] > text.size() / 3 && zeros[1] < text.size() / 8 ? "UTF-16BE" : "";
}

}  // namespace

class Input::Unzipper {
 public:
  explicit Unzipper(bool limited) : limited_(limited) { inflateInit2(&stream_, MAX_WBITS + 16); }
  Unzipper(const Unzipper&) = delete;
  Unzipper& operator=(const Unzipper&) = delete;
  ~Unzipper() { inflateEnd(&stream_); }

  [[nodiscard]] bool hungry() const { return stream_.avail_in == 0 && !output_waits_; }
  [[nodiscard]] bool complete() const { return complete_; }

  void feed(std::string zipped) {
    zipped_ = std::move(zipped);
    stream_.next_in = reinterpret_cast<Bytef*>(zipped_.data());
    stream_.avail_in = static_cast<uInt>(zipped_.size());
  }

  Result<std::string> next() {
    std::string text(kPieceBytes, '\0');
    stream_.next_out = reinterpret_cast<Bytef*>(text.data());
    stream_.avail_out = static_cast<uInt>(text.size());
    const uInt available = stream_.avail_in;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return fail("the gzip data is damaged ({})", stream_.msg != nullptr ? stream_.msg : "zlib");
    }
    complete_ = status == Z_STREAM_END;
    output_waits_ = stream_.avail_out == 0 && !complete_;
    text.resize(text.size() - stream_.avail_out);
    taken_ += available - stream_.avail_in;
    given_ += std::ssize(text);
    if (limited_ && given_ > kFreeExpansion && given_ > taken_ * kMaxExpansion) {
      return fail(
          "the gzip data expands more than {} times, which is the limit; if it is real "
          "history, unpack it first",
          kMaxExpansion);
    }
    if (complete_) {
      inflateReset(&stream_);  // Another member may follow, as after `cat a.gz b.gz`.
    }
    return text;
  }

 private:
  bool limited_;
  z_stream stream_{};
  std::string zipped_;
  int64_t taken_ = 0;
  int64_t given_ = 0;
  bool complete_ = false;
  bool output_waits_ = false;
};

class Input::Transcoder {
 public:
  explicit Transcoder(std::string_view encoding)
      : encoding_(encoding), converter_(iconv_open("UTF-8", encoding_.c_str())) {}
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() {
    if (usable()) {
      iconv_close(converter_);
    }
  }

  /// An empty piece is the end.
  Result<std::string> convert(std::string_view piece) {
    if (!usable()) {
      return fail("this system cannot read {}: save the file as UTF-8", encoding_);
    }
    pending_ += piece;
    std::string text(pending_.size() * 2, '\0');
    char* from = pending_.data();
    size_t from_left = pending_.size();
    char* to = text.data();
    size_t to_left = text.size();
    const bool stopped = iconv(converter_, &from, &from_left, &to, &to_left) == size_t(-1);
    if (stopped && (errno != EINVAL || piece.empty())) {
      return fail("the file starts as {} but is not valid {}: save it as UTF-8", encoding_,
                  encoding_);
    }
    pending_.erase(0, pending_.size() - from_left);
    text.resize(text.size() - to_left);
    return text;
  }

 private:
  [[nodiscard]] bool usable() const { return reinterpret_cast<intptr_t>(converter_) != -1; }

  std::string encoding_;
  iconv_t converter_;
  std::string pending_;
};

Result<Input> Input::open(const std::string& path) {
  TRY_ASSIGN(File file, File::open(path));
  return Input(std::move(file));
}

Input::Input(File file, Content content) : file_(std::move(file)), content_(content) {
  struct stat facts {};
  if (fstat(file_.descriptor(), &facts) == 0 && S_ISREG(facts.st_mode)) {
    origin_ = lseek(file_.descriptor(), 0, SEEK_CUR);
    size_ = facts.st_size - *origin_;
  } else {
    copy_ = content == Content::kLog ? fail("a log is read once") : File::scratch();
  }
}

Input::Input(Input&&) noexcept = default;
Input::~Input() = default;

Result<std::string> Input::read_raw() {
  std::string piece(kPieceBytes, '\0');
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < piece.size(); filled += count) {
    TRY_ASSIGN(count, file_.read(std::span(piece).subspan(filled)));
  }
  piece.resize(filled);
  position_ += std::ssize(piece);
  if (!origin_ && copy_.ok()) {
    if (const Status copied = copy_->write(piece); !copied.ok()) {
      copy_ = copied.error();  // It matters only if the input must be read again.
    }
  }
  return piece;
}

Result<std::string> Input::read_unzipped() {
  if (!unzipper_) {
    TRY_ASSIGN(std::string piece, read_raw());
    if (started_ || !piece.starts_with("\x1f\x8b")) {
      return piece;
    }
    unzipper_ = std::make_unique<Unzipper>(content_ == Content::kHistory);
    unzipper_->feed(std::move(piece));
  }
  while (true) {
    if (unzipper_->hungry()) {
      TRY_ASSIGN(std::string piece, read_raw());
      if (piece.empty() && !unzipper_->complete()) {
        return fail("the gzip data ends early: the file was cut short, so copy it again");
      }
      if (piece.empty()) {
        return piece;
      }
      unzipper_->feed(std::move(piece));
    }
    TRY_ASSIGN(std::string text, unzipper_->next());
    if (!text.empty()) {
      return text;
    }
  }
}

Status Input::detect_encoding(std::string& first) {
  for (const auto& [bytes, meaning] : kForeignFormats) {
    if (first.starts_with(bytes) && content_ == Content::kHistory) {
      return fail("the file is {}", meaning);
    }
    if (first.starts_with(bytes) && meaning.starts_with("compressed")) {
      return fail("the file is {}: unpack it into jobfit why --log -",
                  meaning.substr(0, meaning.find(':')));
    }
  }
  if (content_ == Content::kHistory && recording_in(first)) {
    return fail(
        "the file holds series or a profile, not history: only jobfit import takes it, as a plain "
        "file that is neither piped nor gzipped");
  }
  constexpr size_t kTarMagicAt = 257;
  if (first.size() > kTarMagicAt && first.compare(kTarMagicAt, 5, "ustar") == 0) {
    return fail("the file is a tar archive: unpack it first");
  }
  std::string_view encoding = guess_wide_encoding(first);
  for (const auto& [bytes, meaning] : kByteOrderMarks) {
    if (first.starts_with(bytes)) {
      first.erase(0, bytes.size());
      encoding = meaning;
      break;
    }
  }
  if (!encoding.empty()) {
    transcoder_ = std::make_unique<Transcoder>(encoding);
  }
  return {};
}

Result<bool> Input::append_to(std::string& text) {
  TRY_ASSIGN(std::string piece, read_unzipped());
  const bool more = !piece.empty();
  if (!std::exchange(started_, true)) {
    TRY(detect_encoding(piece));
  }
  if (transcoder_) {
    TRY_ASSIGN(piece, transcoder_->convert(piece));
  }
  text += piece;
  return more;
}

Status Input::rewind() {
  if (!origin_) {
    if (!copy_.ok()) {
      return copy_.error().within("the input must be read twice, so save it to a file first");
    }
    file_ = *std::move(copy_);
    origin_ = 0;
    size_ = position_;
  }
  if (lseek(file_.descriptor(), *origin_, SEEK_SET) < 0) {
    return fail("cannot read the input again: {}", system_error_text());
  }
  position_ = 0;
  started_ = false;
  unzipper_.reset();
  transcoder_.reset();
  return {};
}

std::optional<double> Input::progress() const {
  return size_ > 0 ? std::optional(amount(position_) / amount(size_)) : std::nullopt;
}

}  // namespace jobfit::formats
