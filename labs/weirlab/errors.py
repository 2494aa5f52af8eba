"""Whose fault it is: the student's, the caller's or the machine's. Only the first costs points."""


class Wrong(Exception):
    """The work is wrong. The message says how, and does not give the answer."""


class Misuse(Exception):
    """Bad usage or input, which is exit status 2."""


class Unable(Exception):
    """This machine cannot do it, which is exit status 3."""
