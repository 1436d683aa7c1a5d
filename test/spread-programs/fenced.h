#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Zeros, between pages that exist but must not be touched. They end where those above begin, or
 * else start where those below end. */
static void *fenced(size_t size, int at_end) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), fence = 64 * page;
  const size_t room = (size + page - 1) / page * page;
  char *all = mmap(NULL, room + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + fence, room, PROT_READ | PROT_WRITE) != 0) abort();
  return all + fence + (at_end ? room - size : 0);
}
