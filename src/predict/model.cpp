#include "predict/model.h"

#include "base/hash.h"

namespace jobfit::predict {
namespace {

constexpr std::string_view kMagic = "jobfit-model";
constexpr uint64_t kFormat = 2;

}  // namespace

std::string Model::bytes() const {
  Packer body;
  labels.pack(body);
  for (size_t place = 0; place < kTargets; ++place) {
    need[place].pack(body);
    failure[place].pack(body);
    body.number(enforced[place] ? 1 : 0);
  }
  for (const Calibration& part : calibration) {
    part.pack(body);
  }
  Packer whole;
  whole.text(kMagic);
  whole.number(kFormat);
  whole.text(body.bytes);
  whole.number(Hash().with(body.bytes).value());
  return whole.bytes;
}

Result<Model> Model::from_bytes(std::string_view bytes) {
  const Error damaged = fail("it is damaged");
  Unpacker whole(bytes);
  if (whole.text() != kMagic) {
    return damaged;
  }
  const uint64_t format = whole.number();
  if (format < 1 || format > kFormat) {
    return fail("it has format {}, and this jobfit reads formats 1 to {}", format, kFormat);
  }
  const size_t targets = format == 1 ? kHostTargets.size() : kTargets;
  const std::string_view body_bytes = whole.text();
  if (whole.number() != Hash().with(body_bytes).value() || !whole.ok()) {
    return damaged;
  }
  Unpacker body(body_bytes);
  Model model{.labels = LabelTable::unpack(body, targets)};
  const Features sample = features_of(Target::kMemory, {}, {}, false, model.labels);
  bool fits = true;
  for (size_t place = 0; place < targets; ++place) {
    model.need[place] = Forest::unpack(body);
    model.failure[place] = Forest::unpack(body);
    model.enforced[place] = body.number() != 0;
    fits = fits && model.need[place].fits(sample) && model.failure[place].fits(sample);
  }
  for (const Target target : kLimits) {
    if (index_of(target) < targets) {
      model.calibration[limit_index(target)] = Calibration::unpack(body);
    }
  }
  if (!fits || !body.ok() || !body.done()) {
    return damaged;
  }
  return model;
}

}  // namespace jobfit::predict
