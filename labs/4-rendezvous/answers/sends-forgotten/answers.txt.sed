s/^(longest_row) =.*/\1 = 4096/
s/^(longest_result) =.*/\1 = 2621/
