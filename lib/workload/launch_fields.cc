#include "lib/workload/launch_fields.h"

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Kind = FieldValue::Kind;

template <typename Integer>
std::optional<Integer> WholeNumber(std::string_view text, Kind kind) {
  // Data frames write 128 as 128.0.
  if (kind != Kind::kText) text = absl::StripSuffix(text, ".0");
  Integer number = 0;
  return absl::SimpleAtoi(text, &number) ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> Bytes(const FieldValue& value) {
  std::string_view text = value.text;
  int shift = 0;
  for (const auto& [unit, bits] : {std::pair{"KiB", 10}, {"MiB", 20}, {"GiB", 30}}) {
    if (shift == 0 && absl::ConsumeSuffix(&text, unit)) shift = bits;
  }
  const auto count = WholeNumber<uint64_t>(text, value.kind);
  if (!count.has_value() || *count > UINT64_MAX >> shift) return std::nullopt;
  return *count << shift;
}

std::optional<double> Fraction(std::string_view text) {
  const bool percent = absl::ConsumeSuffix(&text, "%");
  double number = 0;
  if (!absl::SimpleAtod(text, &number)) return std::nullopt;
  if (percent) number /= 100;
  return number >= 0 && number <= 1 ? std::optional(number) : std::nullopt;
}

std::optional<bool> Switch(std::string_view text) {
  bool on = false;
  return absl::SimpleAtob(text, &on) ? std::optional(on) : std::nullopt;
}

std::optional<std::string> Text(const FieldDescriptor& field, const FieldValue& value) {
  if (value.kind == Kind::kText) {
    // Proto strings are UTF-8, and no name holds a control character.
    return Printable(value.text);
  }
  if (value.kind != Kind::kNumber || !IsVersion(field)) return std::nullopt;
  // JavaScript writes 8.0 as 8. A larger number, such as 90, means something else.
  constexpr uint32_t kLargestMajor = 29;
  uint32_t major = 0;
  const bool bare = absl::SimpleAtoi(value.text, &major) && major <= kLargestMajor;
  return bare ? value.text + ".0" : value.text;
}

std::optional<std::vector<uint32_t>> Shape(const FieldValue& value) {
  std::vector<uint32_t> axes;
  if (value.kind == Kind::kList && value.text.empty()) return axes;
  std::string_view text = absl::StripAsciiWhitespace(value.text);
  if ((text.starts_with('[') && text.ends_with(']')) ||
      (text.starts_with('(') && text.ends_with(')'))) {
    text = text.substr(1, text.size() - 2);
  }
  const std::string commas = absl::StrReplaceAll(text, {{"x", ","}, {"X", ","}, {"×", ","}});
  for (std::string_view axis : absl::StrSplit(commas, ',')) {
    axis = absl::StripAsciiWhitespace(axis);
    const auto extent = WholeNumber<uint32_t>(axis, value.kind);
    // 1,024 is a thousands separator, not [1, 24].
    const bool padded = axis.size() > 1 && axis[0] == '0' && absl::ascii_isdigit(axis[1]);
    if (!extent.has_value() || padded) return std::nullopt;
    axes.push_back(*extent);
  }
  return axes;
}

// Stores the value and returns nothing, or returns what the value should have been.
std::string_view Store(const FieldDescriptor& field, const FieldValue& value, Message* message) {
  using google::protobuf::Reflection;
  const Reflection& reflection = *message->GetReflection();
  const auto set = [&](auto parsed, auto setter, std::string_view expected) -> std::string_view {
    if (!parsed.has_value() || value.kind == Kind::kList) return expected;
    (reflection.*setter)(message, &field, *std::move(parsed));
    return "";
  };
  if (field.is_repeated()) {
    const auto axes = Shape(value);
    if (!axes.has_value()) {
      return "a shape such as 128, 16,16 or 16x16, with whole numbers from 0 to 4294967295";
    }
    reflection.ClearField(message, &field);
    for (const uint32_t extent : *axes) reflection.AddUInt32(message, &field, extent);
    return "";
  }
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return set(Switch(value.text), &Reflection::SetBool, "true or false");
    case FieldDescriptor::CPPTYPE_INT32:
      return set(WholeNumber<int32_t>(value.text, value.kind), &Reflection::SetInt32,
                 "a whole number that fits 32 bits");
    case FieldDescriptor::CPPTYPE_UINT32:
      return set(WholeNumber<uint32_t>(value.text, value.kind), &Reflection::SetUInt32,
                 "a whole number from 0 to 4294967295");
    case FieldDescriptor::CPPTYPE_UINT64:
      return set(Bytes(value), &Reflection::SetUInt64,
                 "a whole number of bytes from 0 to 2^64 - 1, plain or in KiB, MiB or GiB");
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return set(Fraction(value.text), &Reflection::SetDouble,
                 "a fraction from 0 to 1, or a percentage such as 25%");
    case FieldDescriptor::CPPTYPE_STRING:
      if (std::optional<std::string> text = Text(field, value)) {
        reflection.SetString(message, &field, *std::move(text));
        return "";
      }
      return "a string";
    default:
      return "an object";
  }
}

absl::Status UnknownKey(std::string_view key, const Descriptor& type) {
  std::vector<std::string_view> known;
  if (&type == v1::Launch::descriptor()) known = {"module", "device"};
  for (int i = 0; i < type.field_count(); ++i) known.push_back(type.field(i)->name());
  return absl::InvalidArgumentError(absl::StrCat("unknown key \"", Printable(key, 100),
                                                 "\"; the keys are ", absl::StrJoin(known, ", ")));
}

}  // namespace

bool IsVersion(const FieldDescriptor& field) {
  return field.name().ends_with("_version") || field.name().ends_with("_capability");
}

absl::Status SetLaunchField(std::string_view key, const FieldValue& value, v1::Launch* launch) {
  Message* message = launch;
  const FieldDescriptor* field = nullptr;
  for (const std::string_view name : absl::StrSplit(key, '.')) {
    if (field != nullptr) {
      if (field->message_type() == nullptr) return UnknownKey(key, *message->GetDescriptor());
      message = message->GetReflection()->MutableMessage(message, field);
    }
    field = message->GetDescriptor()->FindFieldByName(name);
    if (field == nullptr) return UnknownKey(key, *message->GetDescriptor());
  }
  if (field == nullptr || value.kind == Kind::kNull) return absl::OkStatus();
  const std::string_view expected = Store(*field, value, message);
  if (expected.empty()) return absl::OkStatus();
  const std::string shown = Printable(value.text, 60);
  return absl::InvalidArgumentError(
      absl::StrCat(key, " is ", value.kind == Kind::kList ? "[" + shown + "]" : "\"" + shown + "\"",
                   "; it must be ", expected));
}

}  // namespace launchgate
