CFLAGS = -g -Wall

halo: halo.c exchange.c requests.c exchange.h
	mpicc $(CFLAGS) halo.c exchange.c requests.c -o halo
