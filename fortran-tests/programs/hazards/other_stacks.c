/* Calls MPI from a coroutine, and from signal handlers on their own stack and on the thread's. */
#include "scenarios.h"
#include <signal.h>
#include <ucontext.h>

static char memory[1 << 18];
static int answer;

static void coroutine(void) { MPI_Comm_size(MPI_COMM_WORLD, &answer); }
static void on_own_stack(int number) { MPI_Query_thread(&answer); }
static void on_threads_stack(int number) { MPI_Is_thread_main(&answer); }

int main(void) {
  ucontext_t home, away;
  start(MPI_THREAD_SINGLE);
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_own_stack, .sa_flags = SA_ONSTACK}, NULL);
  signal(SIGUSR2, on_threads_stack);
  for (int i = 0; i < 3; i++) {
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    swapcontext(&home, &away);
    raise(SIGUSR1);
    raise(SIGUSR2);
  }
  MPI_Finalize();
}
