s/^(longest_row) =.*/\1 = ?/
