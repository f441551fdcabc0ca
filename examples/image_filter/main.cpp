// Filters a picture with an ordinary C++ function, specialized on the picture's size and the filter's weights.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdio>
#include <filesystem>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

#include "convolve.hpp"
#include "filter.hpp"
#include "picture.hpp"

namespace {

struct Request {
  std::string input;
  std::string filter = "emboss";
  std::string output = "filtered.png";
  std::string store;
};

double FastestMilliseconds(int runs, const std::invocable auto& run) {
  std::chrono::duration<double, std::milli> fastest = std::chrono::hours(1);
  for (int i = 0; i < runs; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - start);
  }
  return fastest.count();
}

absl::Status Run(const Request& request) {
  if (std::error_code unused; std::filesystem::equivalent(request.input, request.output, unused)) {
    return absl::InvalidArgumentError(request.output + " is the input; name another file with --output");
  }
  const absl::StatusOr<Filter> filter = ParseFilter(request.filter);
  if (!filter.ok()) return filter.status();
  absl::StatusOr<Picture> picture = request.input.empty() ? DrawPicture() : ReadPicture(request.input);
  if (!picture.ok()) return picture.status();

  using hotforge::Const;
  using Declared = void(hotforge::Shaped<const std::uint8_t, 3>, Const<std::span<const float>>, Const<int>,
                        Const<float>, std::uint8_t*);
  hotforge::Options options;
  if (!request.store.empty()) options.store = std::make_shared<hotforge::DirectoryStore>(request.store);
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Strict{}, options);
  auto convolve = cache.Define<Declared>("convolve", hotforge::cpu::FromKernel<Convolve>());

  const Picture padded = Padded(*picture, filter->side / 2);
  const Pixels in{padded.pixels.data(), {padded.height, padded.width, padded.channels}};
  std::vector<std::uint8_t> expected(picture->pixels.size());
  absl::Status status;
  const auto generic = [&] { Convolve(in, filter->weights, filter->side, filter->bias, expected.data()); };
  const auto specialized = [&] {
    status.Update(convolve(in, filter->weights, filter->side, filter->bias, picture->pixels.data()));
  };
  const double first_time = FastestMilliseconds(1, specialized);
  const double specialized_time = FastestMilliseconds(5, specialized);
  const double generic_time = FastestMilliseconds(3, generic);
  if (!status.ok()) return status;
  if (picture->pixels != expected) return absl::InternalError("the specialized code gave other pixels");
  if (status = WritePng(*picture, request.output); !status.ok()) return status;

  std::printf("%d x %d pixels, %d x %d weights, written to %s\n", picture->width, picture->height, filter->side,
              filter->side, request.output.c_str());
  std::printf("generic      %8.2f ms\n", generic_time);
  std::printf("specialized  %8.2f ms, %.1f times faster, with the same pixels\n", specialized_time,
              generic_time / specialized_time);
  std::printf("first call   %8.2f ms\n\n%s", first_time, hotforge::FormatTable(cache.StatsByProgram()).c_str());
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  CLI::App app("Filters a picture with a C++ kernel that is specialized at run time.");
  app.add_option("picture", request.input, "A PNG or JPEG file; without one, a test picture is drawn");
  app.add_option("-f,--filter", request.filter,
                 "blur, sharpen, edges, emboss, or weights such as '1 2 1; 2 4 2; 1 2 1'")
      ->capture_default_str();
  app.add_option("-o,--output", request.output, "The PNG file to write")->capture_default_str();
  app.add_option("--store", request.store, "A directory that keeps compiled code for the next run");
  CLI11_PARSE(app, argc, argv);

  const absl::Status status = Run(request);
  if (!status.ok()) std::fprintf(stderr, "image_filter: %s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
