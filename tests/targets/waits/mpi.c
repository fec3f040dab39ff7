/* One rank, in a receive that nothing matches. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int value;
    MPI_Init(&argc, &argv);
    puts("ready");
    fflush(stdout);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* line: receive */
    return MPI_Finalize();
}
