#include "analysed.hpp"

#include <gtest/gtest.h>

namespace clcl::test {
namespace {

using metadata::AtomicOp;
using metadata::Hazard;

/// `before` is on line 1 and `body` on line 3.
metadata::Kernel probe(const std::string &body, const std::string &before = "",
                       unsigned version = 120) {
  return analysed(before +
                      "\nkernel void k(global int *p, global int *q, write_only image2d_t im) {\n" +
                      body + "}",
                  version)
      .back();
}

testing::AssertionResult stops(const metadata::Kernel &kernel, const char *what, int line = 3) {
  const std::string reason = kernel.reason.value_or("splittable");
  if (reason.find(what) != std::string::npos &&
      reason.find("k.cl:" + std::to_string(line)) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << reason;
}

metadata::Access update_in(const metadata::Kernel &kernel) {
  for (const metadata::Access &access : kernel.accesses)
    if (access.kind != metadata::AccessKind::Read) return access;
  throw std::logic_error("the kernel writes nothing");
}

// A launch that is held back only by an atomic may overlap others.
TEST(Hazards, AnAtomicHidesNoOther) {
  EXPECT_TRUE(stops(probe("f(atomic_inc(p));", "void f(int);"), "undefined"));
  EXPECT_EQ(probe("f(atomic_inc(p));", "void f(int);").hazard, Hazard::Other);
  EXPECT_EQ(probe("*q = atomic_inc(p);").hazard, Hazard::Communication);
}

TEST(Hazards, GroupsThatTalk) {
  EXPECT_TRUE(stops(probe("q[atomic_inc(p)] += 1;"), "atomic"));
  EXPECT_TRUE(stops(probe("while (atom_cmpxchg(p, 0, 1)) {}"), "atomic"));
  EXPECT_TRUE(stops(probe("*q = __sync_fetch_and_add(p, 1);"), "atomic"));
  EXPECT_TRUE(stops(probe("*q = atomic_load((atomic_int *)p);", "", 200), "atomic"));
  EXPECT_TRUE(stops(probe("*q = atomic_flag_test_and_set((atomic_flag *)p);", "", 200), "atomic"));
  EXPECT_TRUE(
      stops(probe("int e = 0; atomic_compare_exchange_weak((atomic_int *)p, &e, 1);", "", 200),
            "atomic"));
  EXPECT_TRUE(stops(probe("*q = next(p);", "int next(global int *p) { return atomic_inc(p); }"),
                    "atomic", 1));
  EXPECT_TRUE(stops(probe("*q = *(volatile global int *)p;"), "volatile"));
  EXPECT_TRUE(stops(probe("*(volatile global int *)p = 1;"), "volatile"));
}

TEST(Hazards, AppendingMayOnlyPlaceStores) {
  const std::string start = "int x = get_global_id(0), s = atomic_inc(p);";
  for (const char *rest :
       {"q[s] = x;", "if (s < 9) q[2 * s] = x, q[2 * s + 1] = x > 3 ? p[1] : 2;",
        "if (s >= 9) return; vstore2((int2)x, s, q);", "((global int4 *)q)[s] = x;",
        "q[s] = x; while (x-- > 0) { int t = atomic_inc(p + 1); if (t < 5) q[t + 9] = x; }"})
    EXPECT_EQ(probe(start + rest).reason, std::nullopt) << rest;
  for (const char *rest :
       {"q[s] = s;", "q[s] = 1;", "q[s] = s < 4 ? x : 0;", "q[s & 7] = x;", "q[s + x] = x;",
        "if (x) q[s] = x;", "if (s < 9) q[s] = x; else p[1] = 1;",
        "if (s >= 9) return; q[s] = x; p[1] = 1;", "if (s < x) q[s] = x;",
        "for (int i = 0; i < x; i++) q[s] = i;", "p[1] = q[s];",
        "local int l[9]; l[s] = x; *q = l[0];", "q[s] = x; q[atomic_inc(p + x)] = x;",
        "q[s] = x; q[atomic_add(p, 2)] = x;", "if (s == 0) printf(\"first\");",
        "q[s] = x; for (;;) { int t = atomic_inc(p + 1); if (t > 8) break; q[t + 9] = x; }"})
    EXPECT_TRUE(stops(probe(start + rest), "atomic")) << rest;
}

TEST(Hazards, AssemblyThatOnlyComputesKeepsToItsVendor) {
  const auto with = [](const std::string &text, const std::string &operand = "*p") {
    return probe("int r; __asm__(\"" + text + "\" : \"=r\"(r) : \"r\"(" + operand +
                 ")); q[get_global_id(0)] = r;");
  };
  for (const char *text :
       {"prmt.b32 %0, %1, 0, 0x0123;", "shfl.sync.idx.b32 %0, %1, 0, 0x1f, -1;",
        "mov.u32 %0, %%laneid;",
        "{ .reg .pred %%p; setp.ne.u32 %%p, %1, 0; @%%p vote.ballot.b32 %0, %%p; }",
        "v_bfe_u32 %0, %1, 8, 8", "movl %1, %0; roll $3, %0"}) {
    const metadata::Kernel kernel = with(text);
    EXPECT_EQ(kernel.reason, std::nullopt) << text;
    EXPECT_TRUE(kernel.relies_on_vendor && kernel.uses_groups) << text;
  }
  for (const char *text : {"mov.u32 %0, %%ctaid.x;", "mov.u32 %0, %%envreg3;",
                           "ld.global.u32 %0, [%1];", "bar.sync 0;", "movl (%1), %0",
                           "movl 4096, %0", "v_mov_b32 %0, s6", "global_load_dword %0, %1, off"})
    EXPECT_TRUE(stops(with(text), "assembly")) << text;
  EXPECT_TRUE(stops(with("mov.u32 %0, %1;", "p"), "assembly"));
}

TEST(Hazards, AssemblyMayNameItsVendorsRegisters) {
  for (
      const char *statement :
      {R"(ulong r; asm volatile ("mov.b64 %0, {%1, %1};" : "=l"(r) : "r"(*p));)",
       R"(float r = 1; __asm__("fma.rn.f32 %0, %0, %1, %0;" : "+f"(r) : "f"((float)(*p ? 1 : 2)));)",
       R"(int r; __asm("v_add_u32 %0, %1, %2" : "=v"(r) : "s"(*p), "v"(p[1]) : "cc");)"}) {
    const metadata::Kernel kernel = probe(statement + std::string("q[get_global_id(0)] = r;"));
    EXPECT_EQ(kernel.reason, std::nullopt) << statement;
    EXPECT_TRUE(kernel.relies_on_vendor) << statement;
  }
  EXPECT_TRUE(stops(probe(R"(asm("st.global.u32 [%0], 1;" :: "l"(q) : "memory");)"), "assembly"));
}

TEST(Hazards, EffectsOutsideBuffers) {
  EXPECT_TRUE(probe("printf(\"%d\", *p);").prints);
  EXPECT_FALSE(probe("*q = *p;").prints);
  EXPECT_TRUE(stops(probe("__asm__ volatile(\"pause\");"), "assembly"));
  EXPECT_TRUE(stops(probe("f(1);", "void f(int);"), "undefined"));
  EXPECT_TRUE(stops(probe("f(1);", "__attribute__((overloadable)) void f(int);"), "undefined"));
  EXPECT_TRUE(
      stops(probe("*p = f(*q);", "int f(int n) { return n ? f(n - 1) : 0; }"), "recurs", 1));
  EXPECT_TRUE(stops(probe("*q = (size_t)p >> 12;"), "address"));
  EXPECT_TRUE(stops(probe("*(global int *global *)q = p;"), "pointer"));
  EXPECT_EQ(probe("printf(\"x\"); *p = count++;", "global int count;", 200).hazard,
            Hazard::ProgramVariable);
}

TEST(Hazards, HarmlessLookAlikes) {
  for (const char *body :
       {"int old = atomic_add((volatile global int *)p, 2);", "local int n; *q = atomic_inc(&n);",
        "volatile int t = *p; *q = t;", "*q = (p + *q) - p;", "*q = (size_t)p % 16 == 0;",
        "write_imagef(im, (int2)0, (float4)0);", "printf(\"%d\", *p);", "*q = get_image_width(im);",
        "*q = popcount(rotate(*p, 3));"})
    EXPECT_EQ(probe(body).reason, std::nullopt) << body;
  EXPECT_EQ(probe("local atomic_int n; *q = f(&n);",
                  "int f(atomic_int *n) { return atomic_load(n); }", 200)
                .reason,
            std::nullopt);
}

TEST(Hazards, ExchangeWithoutABarrierReliesOnTheVendor) {
  for (const char *body : {"local volatile int s[2]; s[*p] = 1; *q = s[0];",
                           "mem_fence(CLK_LOCAL_MEM_FENCE);", "*q = *(volatile global int *)p;"})
    EXPECT_TRUE(probe(body).relies_on_vendor) << body;
  for (const char *body : {"local int n; *q = atomic_inc(&n);", "volatile int t = *p; *q = t;",
                           "barrier(CLK_GLOBAL_MEM_FENCE); *q = *(volatile global int *)p;"})
    EXPECT_FALSE(probe(body).relies_on_vendor) << body;
}

TEST(Hazards, ALoopThatOnlyAddsAFloatIsOneAtomic) {
  const auto loop = [](const std::string &inside, const std::string &test,
                       const std::string &after = "") {
    return probe("int old, found = *p, n = 0; float term = *q; do { old = found; " + inside +
                 "; } while (" + test + ");" + after);
  };
  const auto exchange = [](const std::string &sum) {
    return "found = atomic_cmpxchg(p, old, as_int(" + sum + "))";
  };
  const std::string add = exchange("as_float(old) + term");
  for (const char *sum :
       {"as_float(old) + term", "as_float(old) - term", "2 * term + as_float(old)"}) {
    const metadata::Kernel kernel = loop(exchange(sum), "found != old");
    EXPECT_EQ(kernel.reason, std::nullopt) << sum;
    EXPECT_EQ(update_in(kernel).atomic, AtomicOp::FAdd) << sum;
  }
  for (const char *sum :
       {"term - as_float(old)", "as_float(old) * term", "as_float(old) + as_float(old)",
        "as_float(old) * term + as_float(old)", "as_float(old) + n++"})
    EXPECT_EQ(loop(exchange(sum), "found != old").hazard, Hazard::Communication) << sum;
  for (const char *expected : {"old = 0; ", "old = q[1]; ", "old = q[get_global_id(0)] + p[1]; "})
    EXPECT_EQ(loop(expected + add, "found != old").hazard, Hazard::Communication) << expected;
  EXPECT_EQ(probe("int old = *p; while (atomic_cmpxchg(p, old, as_int(as_float(old) + 1)) != old);")
                .hazard,
            Hazard::Communication);
  EXPECT_EQ(loop(add, "found == old").hazard, Hazard::Communication);
  EXPECT_EQ(loop(add, "found != old && *q").hazard, Hazard::Communication);
  EXPECT_EQ(loop(add + "; ++*q", "found != old").hazard, Hazard::Communication);
  EXPECT_EQ(loop(add, "found != old", "*q = old;").hazard, Hazard::Communication);
}

TEST(Addresses, AreStoredInEveryWayThatOutlivesALaunch) {
  const std::string types = "typedef struct { int n; global int *to; } Link;"
                            "typedef union { ulong number; global int *to; } Pun;";
  for (const char *body :
       {"((global Link *)q)->to = p;", "Link l[2] = {{1, p}, {2, q}}; *(global Link *)q = l[*p];",
        "*(global ulong *)q = (ulong)p;", "printf(\"first\"); *(global ulong *)q = (ulong)p;",
        "local Link l[2]; l[*p].to = p; *(global Link *)q = l[*q];",
        "local Link l[2]; l[*p].to = p; *(global ulong *)q = ((local ulong *)l)[*q];",
        "local Link l; l.to = p; async_work_group_copy(q, (local int *)&l, 4, 0);",
        "Pun u; u.to = p; *(global ulong *)q = u.number;",
        "Pun u[2] = {0}; u[*p].to = p; *(global ulong *)q = u[*q].number;",
        "global int *both[2] = {p, q}; *(global ulong *)q = ((ulong *)both)[*p];"}) {
    const metadata::Kernel kernel = probe(body, types);
    EXPECT_EQ(kernel.addresses, metadata::AddressUse::Stores) << body;
    EXPECT_NE(kernel.reason, std::nullopt) << body;
  }
  EXPECT_EQ(probe("kept = p;", "global int *global kept;", 200).addresses,
            metadata::AddressUse::Stores);
  EXPECT_EQ(probe("f(1);", "void f(int);").addresses, metadata::AddressUse::Unknown);
}

TEST(Addresses, AreFollowedFromAnyData) {
  for (const char *body :
       {"**(global int *global *)q = 1;", "*(global int *)*(global ulong *)q = 1;",
        "((global char *)0)[*(global ulong *)q] = 1;", "*p = *(global int *global *)q == p;",
        "global int *local shared; shared = p; barrier(CLK_LOCAL_MEM_FENCE); *shared = 1;"}) {
    const metadata::Kernel kernel = probe(body);
    EXPECT_EQ(kernel.addresses, metadata::AddressUse::Follows) << body;
    EXPECT_EQ(kernel.reason, std::nullopt) << body;
  }
  for (const char *body : {"*q = (size_t)p != (size_t)q;", "*(global int *)((size_t)p & ~15) = 1;"})
    EXPECT_EQ(probe(body).addresses, metadata::AddressUse::Follows) << body;
  for (const char *body : {"global int *both[2] = {p, q}; *both[*p] = 1;",
                           "__asm__ volatile(\"nop\");", "(*p ? p : q)[*q] = (size_t)p % 16;",
                           "printf(\"%d\", *p);", "write_imagef(im, (int2)0, (float4)0);"})
    EXPECT_EQ(probe(body).addresses, metadata::AddressUse::None) << body;
}

TEST(Updates, AtomicsHaveAnOperationAndAWidth) {
  EXPECT_EQ(update_in(probe("atomic_dec(p);")).atomic, AtomicOp::Add);
  EXPECT_EQ(update_in(probe("atomic_min(p, 1);")).atomic, AtomicOp::SMin);
  EXPECT_EQ(update_in(probe("atom_max((global uint *)p, 1u);")).atomic, AtomicOp::UMax);
  EXPECT_EQ(update_in(probe("atomic_xchg(p, 1);")).atomic, AtomicOp::Other);
  const auto c11 = update_in(
      probe("atomic_fetch_min_explicit((atomic_uint *)p, 1u, memory_order_relaxed);", "", 200));
  EXPECT_EQ(c11.atomic, AtomicOp::UMin);
  EXPECT_EQ(c11.width, 4);
  EXPECT_EQ(update_in(probe("atom_add((global long *)p, 1L);")).width, 8);
}

TEST(Updates, StoresHaveTheWidthOfTheirScalars) {
  const auto width = [](const std::string &type) {
    return update_in(probe("T t = {1}; ((global T *)p)[*q] = t;", "typedef " + type + " T;")).width;
  };
  EXPECT_EQ(width("uchar"), 1);
  EXPECT_EQ(width("struct { short4 v; }"), 2);
  EXPECT_EQ(width("struct { int a; float b[3]; }"), 4);
  EXPECT_EQ(width("struct { int a; char b; }"), 0);
  EXPECT_EQ(width("union { int a; char b[4]; }"), 0);
  EXPECT_EQ(width("struct __attribute__((packed)) { int a; }"), 0);
  EXPECT_EQ(update_in(probe("((global short4 *)p)[*q] = 1;")).width, 2);
}

TEST(Groups, AreSeenThroughIdsBarriersAndLocalMemory) {
  EXPECT_FALSE(probe("p[get_global_id(0)] = get_global_size(0);").uses_groups);
  for (const char *body : {"*p = get_local_id(0);", "*p = get_num_groups(0);",
                           "barrier(CLK_GLOBAL_MEM_FENCE);", "local int t[2]; *p = t[1];"})
    EXPECT_TRUE(probe(body).uses_groups) << body;
}

} // namespace
} // namespace clcl::test
