// Reads a batch file: one launch a line, as a JSON object.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "launchgate/launch.h"
#include "launchgate/workload.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/policy/plan.h"
#include "lib/workload/launch_fields.h"

namespace launchgate {
namespace {

using Kind = FieldValue::Kind;

// Reads one line with a SAX parser. A parsed tree would hide a key given twice, and how a number
// was written.
class LineReader : public nlohmann::json::json_sax_t {
 public:
  explicit LineReader(v1::BatchItem* item) : item_(item) {}

  const absl::Status& status() const { return status_; }
  const std::string& module() const { return module_; }

  bool null() override { return Scalar({"null", Kind::kNull}); }
  bool boolean(bool on) override { return Scalar({on ? "true" : "false", Kind::kBool}); }
  bool number_integer(int64_t number) override { return Number(absl::StrCat(number)); }
  bool number_unsigned(uint64_t number) override { return Number(absl::StrCat(number)); }
  bool number_float(double /*number*/, const std::string& text) override { return Number(text); }
  bool string(std::string& text) override { return Scalar({std::move(text), Kind::kText}); }
  bool binary(binary_t& /*bytes*/) override { return Misplaced("binary data"); }

  bool start_object(size_t /*size*/) override {
    const bool allowed = depth_ == 0 || (depth_ == 1 && !in_list_ && key_ == "contract");
    ++depth_;
    return allowed || Misplaced("an object");
  }

  bool end_object() override {
    --depth_;
    return true;
  }

  bool key(std::string& name) override {
    key_ = depth_ == 2 ? "contract." + name : name;
    if (std::ranges::find(seen_, key_) != seen_.end()) {
      return Fail(absl::StrCat("the key \"", Printable(key_, 100), "\" is given twice"));
    }
    seen_.push_back(key_);
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ == 0 || in_list_) return Misplaced("a list within a list");
    in_list_ = true;
    list_.clear();
    return true;
  }

  bool end_array() override {
    in_list_ = false;
    return Scalar({std::string(absl::StripSuffix(list_, ",")), Kind::kList});
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Drops the library's prefix, whose line number would always be 1.
    const std::string_view what = error.what();
    const size_t colon = what.find(": ");
    const std::string_view cause = colon == std::string_view::npos ? what : what.substr(colon + 2);
    return Fail(absl::StrCat("not JSON at column ", position, " (", Printable(cause, 200),
                             "); a batch has one JSON object a line"));
  }

 private:
  bool Number(std::string text) { return Scalar({std::move(text), Kind::kNumber}); }

  bool Scalar(FieldValue value) {
    if (depth_ == 0) return Misplaced("");
    if (in_list_) {
      absl::StrAppend(&list_, value.text.empty() ? "\"\"" : value.text, ",");
    } else if (key_ == "module") {
      if (value.kind != Kind::kText) return Fail("module must be a path, as a string");
      module_ = std::move(value.text);
    } else if (key_ == "device") {
      if (value.kind == Kind::kList || value.kind == Kind::kBool) {
        return Fail("device must be a UUID or an ordinal");
      }
      if (value.kind != Kind::kNull) item_->set_device(value.text);
    } else {
      status_ = SetLaunchField(key_, value, item_->mutable_launch());
    }
    return status_.ok();
  }

  bool Misplaced(std::string_view what) {
    if (key_.empty()) return Fail("a batch has one JSON object a line, and this is none");
    if (key_ != "module" && key_ != "device") {
      status_ = SetLaunchField(key_, {"", Kind::kNull}, item_->mutable_launch());
    }
    return status_.ok() && Fail(absl::StrCat(key_, " cannot be ", what));
  }

  bool Fail(std::string_view message) {
    status_ = absl::InvalidArgumentError(message);
    return false;
  }

  v1::BatchItem* item_;
  absl::Status status_;
  std::string module_;
  std::string key_;
  std::vector<std::string> seen_;
  int depth_ = 0;
  bool in_list_ = false;
  std::string list_;
};

}  // namespace

absl::StatusOr<Workload> ReadBatchFile(const std::string& path, const v1::Launch& defaults) {
  ABSL_RETURN_IF_ERROR(ParseOpenLaunch(defaults).status());
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kRecordLines));
  const std::string name = InputName(path);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  Workload workload;
  // Each module's file is read once, however many lines name it.
  absl::flat_hash_map<std::string, uint32_t> part_of_file;
  const auto read_line = [&](std::string_view line, v1::BatchItem item) -> absl::Status {
    LineReader reader(&item);
    if (!nlohmann::json::sax_parse(line, &reader)) return reader.status();
    if (reader.module().empty()) return absl::InvalidArgumentError("the launch has no module");
    ABSL_RETURN_IF_ERROR(ParseLaunch(item.launch()).status());
    const std::string file = folder / reader.module();
    if (!part_of_file.contains(file)) {
      ABSL_ASSIGN_OR_RETURN(Module module, Module::FromFile(file));
      part_of_file[file] = workload.AddModule(std::move(module), file);
    }
    item.set_module(part_of_file[file]);
    *workload.description.add_launches() = std::move(item);
    return absl::OkStatus();
  };
  size_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    v1::BatchItem item;
    item.set_label(absl::StrCat(name, ":", number));
    *item.mutable_launch() = defaults;
    if (const absl::Status read = read_line(line, std::move(item)); !read.ok()) {
      return WithPrefix(absl::StrCat(name, ": line ", number), read);
    }
  }
  if (workload.modules.empty()) return absl::InvalidArgumentError(name + " holds no launch");
  return workload;
}

}  // namespace launchgate
