s/^(longest) =.*/\1 = 512/
