#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

namespace test::kernels {

/// Runs a kernel's IR on the CPU, as one block of one warp, with a thread for each lane. It says what the IR computes,
/// and nothing of what a GPU would do with the PTX.
class Emulator {
 public:
  static constexpr int kLanes = 32;

  /// `variables` has the memory of each of the program's variables that the IR uses, by a part of its name.
  Emulator(const std::string& ir, const std::string& kernel, const std::map<std::string, void*>& variables = {});
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;
  ~Emulator();

  /// Takes the address of each argument. It returns false if threads met at different barriers, shuffles or votes.
  [[nodiscard]] bool Run(std::span<const void* const> arguments) const;

 private:
  struct Code;
  std::unique_ptr<Code> code_;
};

}  // namespace test::kernels
