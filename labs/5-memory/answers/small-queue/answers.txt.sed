s/^(per_node) =.*/\1 = 14GiB/
s/^(design) =.*/\1 = srq=on srq_buffers=120/
