/* A one-process MPI of no known ABI. Its handles are small numbers, which fault if taken for
 * pointers, and its status is one word, which a write of a known layout would overrun. */
enum { WORLD = 3, INT = 5 };

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int comm, int *rank);
int MPI_Send(const void *buffer, int count, int type, int peer, int tag, int comm);
int MPI_Recv(void *buffer, int count, int type, int peer, int tag, int comm, int *status);
double MPI_Wtime(void);
int MPI_Finalize(void);
