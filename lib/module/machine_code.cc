#include "lib/module/machine_code.h"

#include <array>
#include <optional>

#include "lib/base/architectures.h"
#include "lib/module/bytes.h"

namespace launchgate {
namespace {

enum class Kind : uint8_t {
  // Arithmetic, control flow, and access to constants and to the thread's own stack.
  kHarmless,
  kTrap,
  // To an address outside the kernel's section.
  kFarCall,
  kOther,
};

struct Constant {
  uint32_t bank = 0;
  uint32_t offset = 0;
  // A register is added to the offset.
  bool indexed = false;
};

struct Instruction {
  Kind kind = Kind::kOther;
  std::optional<Constant> constant;
};

constexpr uint32_t kZeroRegister = 0xff;
// Bank 0 has the launch's own values and then the parameters; this one has __constant__ variables.
constexpr uint32_t kUserConstantBank = 3;

constexpr uint32_t Bits(uint64_t word, int first, int count) {
  return static_cast<uint32_t>(word >> first) & ((1U << count) - 1);
}

// A kernel that reads the clock or the global timer is there to wait.
Instruction ReadSpecialRegister(uint32_t number) {
  const bool is_clock = number >= 0x50 && number <= 0x53;
  return {is_clock ? Kind::kOther : Kind::kHarmless};
}

// From sm_70 on an instruction has 16 bytes, of which `word` is the first 8.
Instruction DecodeVolta(uint64_t word, uint64_t second_word) {
  const uint32_t opcode = Bits(word, 0, 9);
  const uint32_t operand_form = Bits(word, 9, 3);
  const Constant constant{Bits(word, 54, 5), Bits(word, 38, 16)};
  // Its predicate is "never", as with the shuffle that starts every sm_70 kernel.
  if (Bits(word, 12, 4) == 0xf) return {Kind::kHarmless};
  // CS2R, CS2UR, S2R and S2UR
  if (opcode == 0x005 || opcode == 0x0cb || opcode == 0x119 || opcode == 0x1c3) {
    return ReadSpecialRegister(Bits(second_word, 8, 8));
  }
  // The opcodes below this work on registers alone.
  if (opcode < 0x100) {
    const bool has_constant = operand_form == 3 || operand_form == 5;
    return {Kind::kHarmless, has_constant ? std::optional(constant) : std::nullopt};
  }
  switch (opcode) {
    case 0x182:  // LDC
      return {Kind::kHarmless,
              Constant{constant.bank, constant.offset, Bits(word, 24, 8) != kZeroRegister}};
    case 0x1ac:  // LDCU
      return {Kind::kHarmless,
              Constant{constant.bank, Bits(word, 37, 17), Bits(word, 24, 8) != kZeroRegister}};
    case 0x15c:  // BPT
      return {Kind::kTrap};
    case 0x143:  // CALL.ABS
      return {Kind::kFarCall};
    case 0x118:  // NOP
    case 0x11d:  // BAR
    case 0x141:  // BSYNC
    case 0x144:  // CALL.REL
    case 0x145:  // BSSY
    case 0x146:  // YIELD
    case 0x147:  // BRA
    case 0x148:  // WARPSYNC
    case 0x14d:  // EXIT
    case 0x14e:  // LEPC
    case 0x150:  // RET
    case 0x155:  // BMOV
    case 0x156:  // BMOV
    case 0x183:  // LDL
    case 0x187:  // STL
      return {Kind::kHarmless};
    default:
      return {};
  }
}

// Before sm_70 an instruction has 8 bytes, with its opcode at the top.
Instruction DecodeMaxwell(uint64_t word) {
  const uint32_t top_byte = Bits(word, 56, 8);
  if (top_byte >> 4 == 4 || top_byte == 0x51 || top_byte == 0x53) {
    return {Kind::kHarmless, Constant{Bits(word, 34, 5), Bits(word, 20, 14) * 4}};
  }
  const uint32_t opcode = Bits(word, 48, 16) & 0xfff8;
  // CS2R and S2R
  if (opcode == 0x50c8 || opcode == 0xf0c8) return ReadSpecialRegister(Bits(word, 20, 8));
  // These work on registers and immediates alone.
  if (top_byte < 0x60) return {Kind::kHarmless};
  switch (opcode) {
    case 0xef90:  // LDC
      return {Kind::kHarmless,
              Constant{Bits(word, 36, 5), Bits(word, 20, 16), Bits(word, 8, 8) != kZeroRegister}};
    case 0xe3a0:  // BPT
      return {Kind::kTrap};
    case 0xe200:  // JMX
    case 0xe220:  // JCAL
      return {Kind::kFarCall};
    case 0xe240:  // BRA
    case 0xe260:  // CAL
    case 0xe270:  // PRET
    case 0xe290:  // SSY
    case 0xe300:  // EXIT
    case 0xe320:  // RET
    case 0xef40:  // LDL
    case 0xef50:  // STL
    case 0xf0a8:  // BAR
    case 0xf0f0:  // DEPBAR
    case 0xf0f8:  // SYNC
      return {Kind::kHarmless};
    default:
      return {};
  }
}

// Where bank 0 has %envreg1. %envreg2 follows it.
uint32_t Envreg1Offset(int sm) {
  if (sm < 70) return 0x34;
  if (sm < 90) return 0x8c;
  return sm < 100 ? 0x44 : 0x254;
}

Effects EffectsOfReading(const Constant& constant, const MachineCode& code) {
  if (constant.bank == kUserConstantBank) return kDoesWork;
  if (constant.bank != 0) return 0;
  if (constant.offset == Envreg1Offset(code.sm)) return kReadsEnvreg1;
  if (constant.offset == Envreg1Offset(code.sm) + 4) return kReadsEnvreg2;
  return constant.indexed || constant.offset >= code.parameter_offset ? kReadsParameters : 0;
}

}  // namespace

uint32_t LocalStoreBytes(std::string_view text, uint32_t offset) {
  constexpr uint32_t kStl = 0x187;
  // Unsigned and signed bytes and half-words, and then one, two and four words.
  constexpr std::array<uint32_t, 8> kWidths = {1, 1, 2, 2, 4, 8, 16, 16};
  if (Bits(NumberAt<uint64_t>(text, offset), 0, 9) != kStl) return 0;
  return kWidths[Bits(NumberAt<uint64_t>(text, size_t{offset} + 8), 9, 3)];
}

Effects ReadEffects(const MachineCode& code) {
  if (ArchitectureOf(code.sm).preliminary || code.text.empty()) return kDoesWork;
  const bool maxwell = code.sm < 70;
  Effects effects = 0;
  size_t far_calls = 0;
  for (size_t at = 0; at < code.text.size(); at += maxwell ? 8 : 16) {
    // Every fourth word there only schedules the next three.
    if (maxwell && at % 32 == 0) continue;
    const auto word = NumberAt<uint64_t>(code.text, at);
    const Instruction instruction =
        maxwell ? DecodeMaxwell(word) : DecodeVolta(word, NumberAt<uint64_t>(code.text, at + 8));
    if (instruction.kind == Kind::kOther) effects |= kDoesWork;
    if (instruction.kind == Kind::kTrap) effects |= kTraps;
    if (instruction.kind == Kind::kFarCall) ++far_calls;
    if (instruction.constant.has_value()) effects |= EffectsOfReading(*instruction.constant, code);
  }
  return far_calls > code.system_calls ? effects | kDoesWork : effects;
}

}  // namespace launchgate
