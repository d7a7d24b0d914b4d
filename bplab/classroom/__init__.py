"""The instructor's side: release the notebooks, grade a class, and export the marks."""


class Refusal(Exception):
    """Something that the user must put right. The message says what, and how."""
