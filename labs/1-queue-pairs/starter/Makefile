CFLAGS = -g -Wall -I.

hello: main.c link.c connect.c $(wildcard *.h)
	$(CC) $(CFLAGS) main.c link.c connect.c -libverbs -o hello
