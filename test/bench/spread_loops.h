/* Loops that go through `clcl-rewrite spread`. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* a = b + 3 c. */
void triad_on_one(const float *b, const float *c, float *a, long size, int device);
void triad_on_one_in_chunks(const float *b, const float *c, float *a, long size, int device,
                            long chunk);
void triad_on_all(const float *b, const float *c, float *a, long size, long chunk);

/* Each element is its index after so many rounds of mixing. */
unsigned mixed(unsigned value, unsigned rounds);
void mix_static(unsigned *out, long size, unsigned rounds);
void mix_dynamic(unsigned *out, long size, unsigned rounds);
void mix_auto(unsigned *out, long size, unsigned rounds);

#ifdef __cplusplus
}
#endif
