// Work-item functions behind macros and helpers, in a kernel that a macro makes and another calls.
//: options -DBIAS=17 -D WIDE
//: data first long 240 all 1
//: data second long 240 all 2
//: run label_long 240 by 20 with first
//: run relabel 240 by 12 with second
//: splits label_long slice
//: splits relabel slice
#define ASK(what) get_##what(0)
#define LABEL(type)                                                                                \
  kernel void label_##type(global type *labels) { labels[rank()] += remaining() * BIAS; }

size_t remaining(void);
size_t rank(void) { return ASK(local_id) + ASK(local_size) * ASK(group_id); }
#ifdef WIDE
LABEL(long)
#endif
size_t remaining(void) { return ASK(global_size) - rank() + ASK(num_groups); }

kernel void relabel(global long *labels) {
  labels[rank()] *= ASK(group_id);
  label_long(labels);
}
