s/^(per_peer) =.*/\1 = 64KiB/
s/^(neighbours) =.*/\1 = shared/
s/^(design) =.*/\1 = credits=1 credit_reserve=1 eager_limit=512 fragment_bytes=512/
