CFLAGS = -g -Wall -I.

chat: main.c link.c channel.c $(wildcard *.h)
	$(CC) $(CFLAGS) main.c link.c channel.c -libverbs -o chat
