/* Counts a program's MPI calls, independently of mpilens (x86-64). It is preloaded first, and
 * jumps to the next definition of each name, so it leaves no trace on the stack. A call is the
 * program's unless it returns into an MPI library or into mpilens.
 *
 * The test appends a line COUNT(name) for each name. Each process writes counts.PID. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct counter {
  const char *name;
  void *next;
  long calls;
};

extern struct counter __start_counters[], __stop_counters[];

static __attribute__((used)) void *count(struct counter *counter, void *return_address) {
  struct dl_find_object found;
  const char *path = _dl_find_object(return_address, &found) ? "" : found.dlfo_link_map->l_name;
  if (!strstr(path, "/libmpi") && !strstr(path, "/mca_"))
    __atomic_add_fetch(&counter->calls, 1, __ATOMIC_RELAXED);
  if (!counter->next) counter->next = dlsym(RTLD_NEXT, counter->name);
  return counter->next;
}

static __attribute__((destructor)) void save(void) {
  char name[32];
  snprintf(name, sizeof name, "counts.%d", getpid());
  FILE *file = fopen(name, "w");
  for (struct counter *counter = __start_counters; counter < __stop_counters; counter++)
    if (counter->calls) fprintf(file, "%s %ld\n", counter->name, counter->calls);
  fclose(file);
}

__asm__(".text; count_and_go_on:"
        "push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax;"
        "mov %r11, %rdi; mov 56(%rsp), %rsi; call count; mov %rax, %r11;"
        "pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi; jmp *%r11");

#define COUNT(name)                                                                            \
  static __attribute__((used, section("counters"), aligned(8))) struct counter of_##name = {#name}; \
  __asm__(".text; .globl " #name "; .type " #name ", @function;" #name ":"                     \
          "lea of_" #name "(%rip), %r11; jmp count_and_go_on");
