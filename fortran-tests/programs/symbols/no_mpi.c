/* Linked with no MPI. Calls each routine named on the command line with a flag and an ierror. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int (*routine)(int *, int *) = (int (*)(int *, int *))dlsym(RTLD_DEFAULT, argv[i]);
    int flag = -1, code = -1, result = routine(&flag, &code);
    int is_fortran = argv[i][0] == 'm';
    printf("flag %d code %d\n", flag, is_fortran ? code : result);
  }
}
