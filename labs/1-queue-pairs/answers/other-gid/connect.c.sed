/sgid_index/d
