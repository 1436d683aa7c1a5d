#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Zeros, between pages that allow only `access`. They end where those above begin, or else start
 * where those below end. */
static void *fenced_by(int access, size_t size, int at_end) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), fence = 64 * page;
  const size_t room = (size + page - 1) / page * page;
  char *all = mmap(NULL, room + 2 * fence, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + fence, room, PROT_READ | PROT_WRITE) != 0) abort();
  return all + fence + (at_end ? room - size : 0);
}

#define fenced(size, at_end) fenced_by(PROT_NONE, size, at_end)
