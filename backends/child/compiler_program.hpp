#pragma once

#include <string>

namespace hotforge::child {

/// Describes the program that compiles for one backend. It is a plain value.
struct CompilerProgram {
  /// Only a host and a compiler with equal greetings understand each other.
  [[nodiscard]] std::string Greeting() const { return name + ' ' + release; }

  std::string name;  // Such as "hotforge-compiler".
  std::string release;
  std::string options;       // Messages name two members of this type: `compile_timeout`, and `option`.
  std::string build_folder;  // It is where the program is built, and is empty unless Hotforge is a Meson subproject.
  std::string role{};        // A program that serves several backends is told which by this argument.
  std::string option = "compiler";
};

}  // namespace hotforge::child
