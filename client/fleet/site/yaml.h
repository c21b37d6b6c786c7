// Reads and writes YAML so that every value keeps its type and order. Bad input throws.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace launchgate {

// The documents that are not empty, with aliases and merge keys written out.
std::vector<YAML::Node> ReadYaml(const std::string& text);

// map[key], or a null node if there is no such member.
YAML::Node YamlMember(const YAML::Node& map, const char* key);

std::string WriteYaml(const YAML::Node& document);

// A scalar that stays a string, even if it reads as a number or a boolean.
YAML::Node QuotedString(const std::string& text);

}  // namespace launchgate
