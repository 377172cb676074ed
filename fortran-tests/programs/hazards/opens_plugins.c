/* Opens each argument by a relative path, leaves the folder, calls it and closes it. */
#include "scenarios.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int home = open(".", O_RDONLY);
  start(MPI_THREAD_SINGLE);
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW);
    REQUIRE(library && !chdir("/"));
    ((int (*)(void *))dlsym(library, "plugin"))(NULL);
    REQUIRE(!dlclose(library) && !fchdir(home));
  }
  MPI_Finalize();
}
