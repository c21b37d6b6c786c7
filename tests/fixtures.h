// What the C++ tests share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "launchgate/v1/device.pb.h"
#include "lib/base/file.h"
#include "lib/device/profiles.h"

namespace launchgate {

inline const std::filesystem::path kTestData = LAUNCHGATE_TESTDATA;

template <typename Message>
Message Parse(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline v1::Device Profile(const std::string& name) { return LoadProfiles({name}).value().front(); }

inline std::string RecordedModule(const std::string& name) {
  return ReadFile(kTestData / "conformance/recorded/modules" / name).value();
}

inline std::string SmallPtx(std::string_view directives = "") {
  return ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() " +
         std::string(directives) + " { ret; }\n";
}

}  // namespace launchgate
