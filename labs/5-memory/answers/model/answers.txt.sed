s/^(prediction) =.*/\1 = 10MiB/
s/^(per_peer) =.*/\1 = 150336/
s/^(per_node) =.*/\1 = 1.75TiB/
s/^(crossover) =.*/\1 = 9/
s/^(neighbours) =.*/\1 = per-peer/
s/^(design) =.*/\1 = srq=on srq_buffers=512 eager_limit=512 fragment_bytes=512/
