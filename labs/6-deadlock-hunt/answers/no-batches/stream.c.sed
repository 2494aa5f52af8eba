s/owed < WINDOW/owed < 1/
