CFLAGS = -g -Wall -I.

ship: main.c link.c stream.c $(wildcard *.h)
	$(CC) $(CFLAGS) main.c link.c stream.c -libverbs -o ship
