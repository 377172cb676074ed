/* Calls each routine of stand_in.c once. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>

extern long cells[14];
extern int arrived;

#define ROUTINE(name, number, words) int name();
#include "routines.h"
#undef ROUTINE

#define ROUTINE(name, number, words) {#name, name},
static const struct {
  const char *name;
  int (*call)();
} routines[] = {
#include "routines.h"
};

int main(void) {
  long *c = cells;
  for (size_t i = 0; i < sizeof routines / sizeof *routines; i++) {
    memset(cells, 0, sizeof cells);
    if (strcasestr(routines[i].name, "pcontrol")) cells[0] = 1; /* level 0 would stop counting */
    routines[i].call(c, c + 1, c + 2, c + 3, c + 4, c + 5, c + 6, c + 7, c + 8, c + 9, c + 10,
                     c + 11, c + 12, c + 13);
  }
  printf("%d arrived\n", arrived);
}
