#include "metadata/json.hpp"

#include <gtest/gtest.h>

namespace clcl::metadata {
namespace {

Program sample_program() {
  Kernel kernel{.name = "fill", .rewritten = true};
  kernel.parameters = {{"out", "int*", ParameterKind::GlobalBuffer, 0, 2},
                       {"n", "long", ParameterKind::Value, 8}};
  kernel.required_local_size = {8, 2, 1};
  kernel.expressions = {{Op::Counter, 64},
                        {Op::Argument, 64, {}, 1},
                        {Op::SLt, 1, {0, 1}},
                        {Op::Constant, 64, {}, UINT64_MAX}};
  kernel.loops = {{std::nullopt, 7, {2}, true}};
  kernel.accesses = {{0, AccessKind::Atomic, 0, 4, 4, AtomicOp::UMax, {2}, false, "a \"b\".cl", 3}};
  return {"digest", {"-cl-mad-enable"}, {{"cl_khr_fp64", "1"}, {"cl_khr_fp16", {}}}, {kernel}};
}

std::string error_after(std::string_view from, std::string_view to) {
  std::string text = to_json(sample_program());
  text.replace(text.find(from), from.size(), to);
  try {
    from_json(text);
  } catch (const FormatError &error) {
    return error.what();
  }
  return "accepted";
}

TEST(Json, SurvivesARoundTrip) {
  const std::string text = to_json(sample_program());
  const Program program = from_json("\xEF\xBB\xBF" + text);
  EXPECT_EQ(to_json(program), text);
  EXPECT_EQ(program.kernels.at(0).expressions, sample_program().kernels[0].expressions);
  EXPECT_EQ(program.kernels[0].accesses.at(0).atomic, AtomicOp::UMax);
  EXPECT_NE(text.find("\"splittable\": true,\n      \"reason\": null"), std::string::npos);
}

TEST(Json, VersionOneGetsTheUseOfAddressesThatItLeavesPossible) {
  const auto reread = [](const Program &program) {
    std::string text = to_json(program);
    const std::string_view key = "\"addresses\": \"none\",", version = "\"version\": 2";
    text.erase(text.find(key), key.size());
    text.replace(text.find(version), version.size(), "\"version\": 1");
    return from_json(text);
  };
  Program program = sample_program();
  EXPECT_EQ(to_json(reread(program)), to_json(program));
  program.kernels[0].accesses[0].offset.reset();
  EXPECT_EQ(reread(program).kernels.at(0).addresses, AddressUse::Follows);
  program.kernels[0].reason = "a call of printf at k.cl:3";
  EXPECT_EQ(reread(program).kernels.at(0).addresses, AddressUse::Unknown);
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  Program program = sample_program();
  program.kernels[0].reason = "at caf\xE9.cl:3";
  EXPECT_EQ(from_json(to_json(program)).kernels.at(0).reason, "at caf\xEF\xBF\xBD.cl:3");
}

TEST(Json, NamesWhatIsWrong) {
  constexpr std::string_view cases[][3] = {
      {"{", "", "not JSON"},
      {"\"version\": 2", "\"version\": 3", "version 3"},
      {"\"addresses\": \"none\"", "\"addresses\": \"stores\"", "may store an address"},
      {"\"kernels\"", "\"kernel\"", "\"kernels\" is missing"},
      {"\"splittable\": true", "\"splittable\": false", "contradicts"},
      {"\"rewritten\": true", "\"rewritten\": false", "was not rewritten"},
      {"[8,2,1]", "[8,0,1]", "required local size"},
      {"\"slt\"", "\"less\"", "known operation"},
      {"\"b\":1", "\"b\":2", "expression 2 has an operand"},
      {"\"bits\":1,", "\"bits\":257,", "\"bits\""},
      {"\"bits\":1,", "\"bits\":8,", "wrong width"},
      {"\"parameter\":0", "\"parameter\":1", "access 0 names no buffer"},
      {"\"guards\":[2]", "\"guards\":[9]", "guard"},
      {"\"parent\":null", "\"parent\":0", "loop 0"}};
  for (const auto &[from, to, message] : cases)
    EXPECT_NE(error_after(from, to).find(message), std::string::npos) << error_after(from, to);
}

} // namespace
} // namespace clcl::metadata
