s/MPI_Waitall\(4/MPI_Waitall(2/
