/* Prints a descriptor's words, after the address of the array that its section was cut from. */
#include <stdio.h>

static void show(const long *words, int count, const void *parent) {
  printf("%ld", (long)parent);
  for (int i = 0; i < count; i++) printf(" %ld", words[i]);
  putchar('\n');
}

void show_c(const long *words, const int *rank, const void *parent) {
  show(words, 3 + 3 * *rank, parent);
}

void show_own_(const long *words, const int *rank, const void *parent) {
  show(words, OWN_HEADER_WORDS + 3 * *rank, parent);
}

void show_pointer_(const long *words, const int *rank, const void *parent) {
  show_own_(words, rank, parent);
}
