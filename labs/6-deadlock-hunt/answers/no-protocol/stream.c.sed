/^\/\* The producer\. /,$d
