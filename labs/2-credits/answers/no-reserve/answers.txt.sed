s/^(tuned_credit_reserve) =.*/\1 = 2/
s/^(default_credits) =.*/\1 = 16/
