s/^(round_trip) =.*/\1 = 16us/
s/^(product) =.*/\1 = 3.4/
s/^(busy_credits) =.*/\1 = 21/
