s/^asker_sends_on.*/asker_sends_on = reply/
