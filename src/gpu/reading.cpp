#include "gpu/reading.h"

#include "base/pack.h"

namespace jobfit::gpu {
namespace {

constexpr std::array kFigures = {&Reading::minor,
                                 &Reading::default_power_limit,
                                 &Reading::uncorrected_errors,
                                 &Reading::retired_pages,
                                 &Reading::remapped_rows,
                                 &Reading::retirement_pending,
                                 &Reading::remapping_pending,
                                 &Reading::remapping_failed};

void put(std::optional<int64_t> value, Packer& out) {
  out.number(value ? *value + 1 : 0);
}

int64_t take_number(Unpacker& in) {
  return static_cast<int64_t>(in.number());
}

std::optional<int64_t> take(Unpacker& in) {
  const int64_t value = take_number(in);
  return value > 0 ? std::optional(value - 1) : std::nullopt;
}

void put_device(const Device& device, Packer& out) {
  out.text(device.use.uuid);
  out.text(device.use.model);
  for (const auto& value : device.use.values) {
    put(value, out);
  }
  put(device.instance, out);
  out.number(device.processes ? 1 : 0);
  if (device.processes) {
    out.number(device.processes->size());
    for (const Process& process : *device.processes) {
      out.number(process.pid);
      put(process.memory, out);
      out.number(process.graphics ? 1 : 0);
    }
  }
}

Device take_device(Unpacker& in) {
  Device device;
  device.use.uuid = in.text();
  device.use.model = in.text();
  for (auto& value : device.use.values) {
    value = take(in);
  }
  device.instance = take(in);
  if (in.number() != 0) {
    for (Process& process : device.processes.emplace(in.count())) {
      process = {static_cast<int>(in.number()), take(in), in.number() != 0};
    }
  }
  return device;
}

Device blank_device(const Device& device) {
  Device blank{{device.use.uuid, device.use.model}, device.instance};
  blank.use[GpuMetric::kMemorySize] = device.use[GpuMetric::kMemorySize];
  return blank;
}

}  // namespace

std::optional<int64_t> memory_of(const std::vector<Process>& processes) {
  int64_t sum = 0;
  for (const Process& process : processes) {
    if (!process.memory) {
      return std::nullopt;
    }
    sum = std::min(sum + *process.memory, kMaxBytes);
  }
  return sum;
}

std::vector<const Device*> devices_of(const Reading& reading) {
  std::vector<const Device*> devices;
  if (!reading.mig && reading.state != Reading::State::kDenied) {
    devices.push_back(&reading.card);
  }
  for (const Device& instance : reading.instances) {
    devices.push_back(&instance);
  }
  return devices;
}

Reading blank_of(const Reading& reading, Reading::State state) {
  Reading blank{.index = reading.index,
                .state = state,
                .card = blank_device(reading.card),
                .mig = reading.mig,
                .minor = reading.minor};
  for (const Device& instance : reading.instances) {
    blank.instances.push_back(blank_device(instance));
  }
  return blank;
}

std::string pack(const Reading& reading) {
  Packer out;
  out.number(reading.index);
  out.number(static_cast<uint64_t>(reading.state));
  out.number(reading.span.count());
  put_device(reading.card, out);
  out.number(reading.mig ? 1 : 0);
  out.number(reading.instances.size());
  for (const Device& instance : reading.instances) {
    put_device(instance, out);
  }
  for (const auto figure : kFigures) {
    put(reading.*figure, out);
  }
  out.number(reading.xids.size());
  for (const int64_t xid : reading.xids) {
    out.number(xid);
  }
  out.number(reading.failures);
  return out.bytes;
}

std::optional<Reading> unpack(std::string_view bytes) {
  Unpacker in(bytes);
  Reading reading{take_number(in), static_cast<Reading::State>(in.number()),
                  Millis(take_number(in)), take_device(in), in.number() != 0};
  reading.instances.resize(in.count());
  for (Device& instance : reading.instances) {
    instance = take_device(in);
  }
  for (const auto figure : kFigures) {
    reading.*figure = take(in);
  }
  reading.xids.resize(in.count());
  for (int64_t& xid : reading.xids) {
    xid = take_number(in);
  }
  reading.failures = take_number(in);
  return in.ok() && in.done() ? std::optional(std::move(reading)) : std::nullopt;
}

}  // namespace jobfit::gpu
