s/MPI_Request requests.*/int rank;\n    MPI_Comm_rank(all, \&rank);\n    for (int turn = 0; turn < 2; turn++) {/
s/MPI_Irecv(.*), &requests.*/if (turn != rank % 2) MPI_Recv\1, MPI_STATUS_IGNORE);/
s/MPI_Isend(.*), &requests.*/if (turn == rank % 2) MPI_Send\1);/
s/MPI_Waitall.*/}/
