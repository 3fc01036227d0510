#include "peephole/core/files.h"

#include <fstream>
#include <thread>

#include "error_matchers.h"
#include "file_size_limit.h"
#include "peephole/core/transaction.h"
#include "scratch_folder.h"

namespace peephole {
namespace {

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  return names;
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder folder;
  replace_file(folder / "file", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(2);
    replace_file(folder / "file", "new");
  };
  EXPECT_THAT(write_too_much, fails_with((folder / "file").string() + ": File too large"));
  EXPECT_THAT(names_in(folder / ""), testing::ElementsAre("file"));
  EXPECT_EQ(read_file(folder / "file", 3), "old");
  EXPECT_THAT([&] { return read_file(folder / "file", 2); }, fails_with("limit of 2"));
  EXPECT_THAT([&] { return read_file(folder / "", 2); }, fails_with("Is a directory"));
}

TEST(Files, NoLinkAndNoNeighbourIsReplaced) {
  const ScratchFolder folder;
  std::ofstream(folder / "file.partial") << "mine";
  std::filesystem::create_symlink("file.partial", folder / "link");
  replace_file(folder / "file", "new");
  EXPECT_THAT([&] { replace_file(folder / "link", "new"); }, fails_with("symbolic link"));
  EXPECT_EQ(read_file(folder / "link", 4), "mine");
}

TEST(Transactions, ChangeNothingUnlessCommitted) {
  const ScratchFolder folder;
  replace_file(folder / "a", "old");
  {
    Transaction transaction(folder / "");
    transaction.remove("a");
    transaction.write("b", "new");
  }
  EXPECT_THAT(names_in(folder / ""), testing::ElementsAre("a"));
}

// This is also the stored form of a commit, which later releases must read.
TEST(Transactions, CutShortAreReadWholeAndFinishedByTheNextWriter) {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / ".peephole-commit");
  for (const char* name : {"changed", "dropped", "kept"}) std::ofstream(folder / name) << "old";
  std::ofstream(folder / ".peephole-commit/changed") << "new";
  std::ofstream(folder / ".peephole-commit/dropped.removed").flush();
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(read_file(folder / "changed", 3), "new");
    EXPECT_EQ(read_file(folder / "kept", 3), "old");
    EXPECT_FALSE(has_file(folder / "dropped"));
    replace_file(folder / "other", "");
  }
  EXPECT_THAT(names_in(folder / ""), testing::UnorderedElementsAre("changed", "kept", "other"));
}

TEST(Transactions, OnOneFolderAtOnceTakeTurns) {
  const ScratchFolder folder;
  const auto write_pairs = [&](const char* text) {
    for (int round = 0; round < 20; ++round) {
      Transaction transaction(folder / "");
      transaction.remove("b");
      transaction.write("a", text);
      transaction.write("b", text);
      transaction.commit();
    }
  };
  std::thread other(write_pairs, "one");
  write_pairs("two");
  other.join();
  EXPECT_EQ(read_file(folder / "a", 3), read_file(folder / "b", 3));
  EXPECT_THAT(names_in(folder / ""), testing::UnorderedElementsAre("a", "b"));
}

}  // namespace
}  // namespace peephole
