#include "metadata/json.hpp"

#include "metadata/compact.hpp"
#include "metadata/fusion.hpp"

#include <fstream>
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
  kernel.places = {"clcl_", 12, 90, 120, {std::nullopt, 40}};
  kernel.loops = {{std::nullopt, 7, {2}, true}};
  kernel.accesses = {
      {0, AccessKind::Atomic, 0, 4, 4, AtomicOp::UMax, {2}, false, {}, "a \"b\".cl", 3}};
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

/// As versions before 4 can hold it.
Program sample_without_places() {
  Program program = sample_program();
  program.kernels[0].places.reset();
  return program;
}

/// Reads a program of one kernel from the text that an earlier version has for it. In version 3, it
/// uses the result of an atomic.
Program reread(const Program &program, int version) {
  std::string text = to_json(program);
  const auto replace = [&](std::string_view key, const std::string &with) {
    const std::size_t start = text.find(key);
    text.replace(start, text.find('\n', start) - start, with);
  };
  replace("\"version\"", "\"version\": " + std::to_string(version) + ',');
  replace("\"prints\"", "");
  replace("\"steady\"", "");
  replace("\"relies_on_vendor\"", "");
  replace("\"hazard\"", version == 3 ? R"("hazard": "atomic_result",)" : "");
  if (version == 1) replace("\"addresses\"", "");
  return from_json(text);
}

TEST(Compact, HoldsAllThatTheJsonDoesAndNoticesAnEarlyEnd) {
  const std::string bytes = to_compact(sample_program());
  EXPECT_EQ(to_json(from_compact(bytes)), to_json(sample_program()));
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(from_compact(bytes.substr(0, size)), FormatError) << size;
}

TEST(Json, SurvivesARoundTrip) {
  const std::string text = to_json(sample_program());
  const Program program = from_json("\xEF\xBB\xBF" + text);
  EXPECT_EQ(to_json(program), text);
  EXPECT_EQ(program.kernels.at(0).expressions, sample_program().kernels[0].expressions);
  EXPECT_EQ(program.kernels[0].accesses.at(0).atomic, AtomicOp::UMax);
  EXPECT_NE(text.find("\"splittable\": true,\n      \"hazard\": \"none\",\n      \"reason\": null"),
            std::string::npos);
}

TEST(Json, OnlyEarlierVersionsTakeTheHazardFromTheWording) {
  const std::pair<Hazard, const char *> cases[] = {
      {Hazard::Communication, "the result of an atomic on global memory is used at k.cl:3"},
      {Hazard::ProgramVariable, "program-scope variable 'n' is used at k.cl:3"},
      {Hazard::Other, "a call of printf at k.cl:3"}};
  EXPECT_EQ(to_json(reread(sample_program(), 2)), to_json(sample_without_places()));
  for (const auto &[hazard, reason] : cases) {
    Program program = sample_without_places();
    note_hazard(program.kernels[0], hazard, reason);
    EXPECT_EQ(reread(program, 1).kernels.at(0).hazard, hazard) << reason;
    EXPECT_EQ(to_json(reread(program, 2)), to_json(program));
    for (const auto &other : cases) {
      program.kernels[0].reason = other.second;
      EXPECT_EQ(from_json(to_json(program)).kernels.at(0).hazard, hazard) << other.second;
    }
  }
}

TEST(Json, EarlierVersionsTouchAllOfAnImage) {
  Program program = sample_program();
  Kernel &kernel = program.kernels[0];
  kernel.parameters.push_back({"picture", "image2d_t", ParameterKind::WriteImage});
  note_hazard(kernel, Hazard::Communication, "the result of an atomic on global memory is used");
  for (const int version : {1, 2, 3}) {
    const Kernel read = reread(program, version).kernels.at(0);
    EXPECT_EQ(read.hazard, Hazard::Communication);
    ASSERT_EQ(read.accesses.size(), kernel.accesses.size() + 2);
    EXPECT_EQ(read.accesses.back().parameter, kernel.parameters.size() - 1);
    EXPECT_EQ(read.accesses.back().kind, AccessKind::Write);
    EXPECT_EQ(read.accesses.back().offset, std::nullopt);
  }
}

TEST(Json, AStoredFusionOpensWhole) {
  std::string text;
  std::getline(std::ifstream(STORED_FUSION), text, '\0');
  EXPECT_EQ(to_json(fusion_from_json(text)), text);
}

TEST(Json, VersionOneGetsTheUseOfAddressesThatItLeavesPossible) {
  Program program = sample_without_places();
  EXPECT_EQ(to_json(reread(program, 1)), to_json(program));
  program.kernels[0].accesses[0].offset.reset();
  EXPECT_EQ(reread(program, 1).kernels.at(0).addresses, AddressUse::Follows);
  note_hazard(program.kernels[0], Hazard::Other, "a call of printf at k.cl:3");
  EXPECT_EQ(reread(program, 1).kernels.at(0).addresses, AddressUse::Unknown);
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  Program program = sample_program();
  note_hazard(program.kernels[0], Hazard::Other, "at caf\xE9.cl:3");
  EXPECT_EQ(from_json(to_json(program)).kernels.at(0).reason, "at caf\xEF\xBF\xBD.cl:3");
}

TEST(Json, NamesWhatIsWrong) {
  constexpr std::string_view cases[][3] = {
      {"{", "", "not JSON"},
      {"\"version\": 4", "\"version\": 5", "version 5"},
      {"\"hazard\": \"none\"", "\"hazard\": \"other\"", "hazard contradicts"},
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
