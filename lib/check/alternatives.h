// Finds the parts of which a job loads only one: builds of a library for several CUDA releases or
// GPUs, and several compilers of one kind.
#pragma once

#include <span>
#include <vector>

#include "lib/check/members.h"

namespace launchgate {

// Positions among the members.
using Alternatives = std::vector<size_t>;

// Each member is in exactly one of the lists, most of which have no other.
std::vector<Alternatives> FindAlternatives(std::span<const Member> members);

}  // namespace launchgate
