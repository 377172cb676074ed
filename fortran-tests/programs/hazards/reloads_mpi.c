/* Opens a module that brings MPI with it, closes both, and opens them again at other addresses.
 * With a second argument, the first visit already starts and ends MPI. */
#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *module = dlopen(argv[1], RTLD_NOW);
    if (!module || ((int (*)(int))dlsym(module, "use_mpi"))(round || argc > 2)) return 1;
    if (round == 0) dlclose(module);
    for (int i = 0; i < 256; i++) mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
}
