"""What a lab's check imports. docs/course/instructors.md describes it."""
from .answers import Answers
from .errors import Wrong
from .lab import Lab
from .process import Outcome
from .work import Work

__all__ = ["Answers", "Lab", "Outcome", "Work", "Wrong"]
