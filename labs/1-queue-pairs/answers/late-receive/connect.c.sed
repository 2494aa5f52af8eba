/^    post_greeting_receive/d
/link_hear\(link, &ready/a\
    post_greeting_receive(link);
s/= IBV_ACCESS_REMOTE_READ/= 0/
s/is_global = 1/is_global = 0/
