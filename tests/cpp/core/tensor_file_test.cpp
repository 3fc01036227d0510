#include "peephole/core/tensor_file.h"

#include <array>
#include <fstream>

#include "error_matchers.h"
#include "scratch_folder.h"

namespace peephole {
namespace {

constexpr std::array<float, 4> kValues = {1, -2, 0.5, 8};

std::string example_file(int version = 1) {
  TensorFile file("example", version);
  file.set_text("note", "text");
  file.append("values", std::span(kValues), 2);
  return file.bytes();
}

class TensorFiles : public testing::Test {
 protected:
  TensorFile load(const std::string& bytes) const {
    std::ofstream(folder_ / "file", std::ios::binary) << bytes;
    return TensorFile::load(folder_ / "file", "example", 1);
  }

 private:
  ScratchFolder folder_;
};

TEST_F(TensorFiles, ReadBackWhatWasWritten) {
  const TensorFile file = load(example_file());
  std::array<float, 4> values{};
  file.read("values", std::span(values));
  EXPECT_EQ(values, kValues);
  EXPECT_EQ(file.text("note"), "text");
  std::array<double, 4> doubles{};
  EXPECT_THAT([&] { file.read("values", std::span(doubles)); }, fails_with("F32, not F64"));
  EXPECT_THAT([&] { file.read("values", std::span(values).first(3)); }, fails_with("4 values"));
  EXPECT_THAT([&] { file.read_part("values", 1, std::span(values)); }, fails_with("too short"));
  EXPECT_THAT([&] { file.read("other", std::span(values)); }, fails_with("lacks the array other"));
}

TEST_F(TensorFiles, CutOffAnywhereAreRefused) {
  const std::string whole = example_file();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT([&] { load(whole.substr(0, size)); }, fails_with("cut off")) << size;
  }
}

TEST_F(TensorFiles, WithAnyByteChangedAreRefusedOrReadRight) {
  for (std::size_t place = 0; place < example_file().size(); ++place) {
    std::string bytes = example_file();
    bytes[place] = static_cast<char>(bytes[place] ^ 1);
    std::array<float, 4> values = kValues;
    try {
      load(bytes).read("values", std::span(values));
    } catch (const Error&) {
      continue;
    }
    EXPECT_EQ(values, kValues) << place;
  }
}

TEST_F(TensorFiles, OfAnotherKindOrALaterFormatAreRefused) {
  EXPECT_THAT([&] { load("PK\3\4 an archive of another library"); },
              fails_with("not a safetensors"));
  EXPECT_THAT([&] { load(TensorFile("other", 1).bytes()); }, fails_with("not a example"));
  EXPECT_THAT([&] { load(example_file(2)); }, fails_with("format 2", "Upgrade"));
}

}  // namespace
}  // namespace peephole
