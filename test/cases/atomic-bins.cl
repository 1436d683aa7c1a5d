// Atomics whose results nobody uses, one operation a buffer, on contents that must count only once.
//: data samples int 1536 below 1000
//: data totals int 23 below 50
//: data least int 23 all 400
//: data seen int 23 all 256
//: data parity int 1 all 12345
//: repeat 2
//: run tally 1536 by 32 with samples totals least seen parity
//: splits tally combine
kernel void tally(global const int *samples, global int *totals, global int *least,
                  global uint *seen, global int *parity) {
  int sample = samples[get_global_id(0)], bin = sample % 23;
  atomic_add(totals + bin, sample);
  atomic_min(least + bin, sample - 500);
  atomic_or(seen + bin, 1u << sample % 7);
  atomic_xor(parity, sample);
}
