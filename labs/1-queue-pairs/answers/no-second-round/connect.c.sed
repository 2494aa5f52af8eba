/ready/d
