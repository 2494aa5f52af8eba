CFLAGS = -g -O1 -Wall

ring: ring.c slot.h
	$(CC) $(CFLAGS) ring.c -libverbs -o ring
