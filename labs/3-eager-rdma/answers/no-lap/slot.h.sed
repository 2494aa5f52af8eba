s/ \+ lap;/;/
