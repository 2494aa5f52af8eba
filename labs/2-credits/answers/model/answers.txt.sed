s/^(prediction) =.*/\1 = 8/
s/^(link_rate) =.*/\1 = 860 MB\/s/
s/^(round_trip) =.*/\1 = 28.8us/
s/^(product) =.*/\1 = 6.05/
s/^(default_credits) =.*/\1 = 10/
s/^(tuned_credits) =.*/\1 = 6/
s/^(tuned_credit_window) =.*/\1 = 1/
s/^(tuned_credit_reserve) =.*/\1 = 8/
s/^(busy_credits) =.*/\1 = 26/
