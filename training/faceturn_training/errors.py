"""The one error that the training commands show without a traceback."""


class TrainingError(Exception):
    """Something that the user can put right; the message says how."""
