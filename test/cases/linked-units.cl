// Three units give the same private names different meanings. The first leaves its structs packed,
// and has an overload that would suit the calls of the last better than that unit's own.
//: data records int 1536 index
//: data totals int 512 all 0
//: run total 512 by 16 with records totals
//: splits total slice
#pragma pack(2)
#define BONUS 1000
typedef struct { char tag; long stamp; } Record;
static constant int weights[] = {3, 5};
static int __attribute__((overloadable)) clip(int value) { return min(value, 7); }
int wire_size(int count) { return clip(count) * sizeof(Record) + weights[1] + BONUS; }

//: unit
enum { BONUS = 2 };
struct Record { short parts[5]; };
static int weights(int k) { return k * BONUS + sizeof(struct Record); }
int weigh(int k) { return weights(k & 15); }

//: unit
typedef struct { char tag; int amount; short rank; } Record;
static int __attribute__((overloadable)) clip(uchar value) { return value; }
int wire_size(int count);
int weigh(int k);

kernel void total(global const Record *records, global int *totals) {
  const int i = get_global_id(0);
  totals[i] = clip(records[i].amount) + wire_size(i) * weigh(records[i].rank);
}
