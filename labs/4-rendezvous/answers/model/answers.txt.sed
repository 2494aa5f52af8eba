s/^(prediction) =.*/\1 = finish/
s/^(longest_row) =.*/\1 = 4040/
s/^(longest_result) =.*/\1 = 2557/
s/^(overflow_needed) =.*/\1 = 416000/
