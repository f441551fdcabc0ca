// Linked so that it shares no symbol with the program that loads it.
#include <cstdint>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>

using EchoProgram = hotforge::Program<hotforge::testing::FakeBackend, std::int64_t(hotforge::Const<int>)>;

extern "C" [[gnu::visibility("default")]] void Call(const EchoProgram& program, int n,
                                                    absl::StatusOr<std::int64_t>& result) {
  result = program(n);
}
