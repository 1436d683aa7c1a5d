#include <stddef.h>
#include <stdio.h>

/* Prints a digest of the bytes, and enough of them to see what went wrong. */
static void show(const char *name, const void *data, size_t size) {
  const unsigned char *bytes = data;
  unsigned long long digest = 0;
  for (size_t i = 0; i < size; ++i) digest = digest * 1000003 + bytes[i];
  printf("%s %llx ", name, digest);
  for (size_t i = 0; i < size && i < 32; ++i) printf("%02x", bytes[i]);
  printf("\n");
}

#define SHOW(array) show(#array, array, sizeof array)
