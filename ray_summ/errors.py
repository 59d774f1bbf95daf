"""The errors that ray-summ raises on purpose."""


class UserError(ValueError):
    """A mistake that the user can mend. The message is one line: the cause, then the mend."""


class StorageError(UserError):
    """A disk or an object store failed. That is never a row's fault."""


class JobError(UserError):
    """The job ran and failed. The command's exit status is 1, not 2."""


class RowError(UserError):
    """One document cannot be used. `reason` is a short code under which such rows are counted."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    @classmethod
    def unknown_script(cls, script: str) -> "RowError":
        return cls("unknown_script", f"this model does not know {script} script; the model extract serves any language")

    @classmethod
    def internal(cls, error: Exception) -> "RowError":
        """For a fault of ours that one odd text sets off, which must not end a job of millions."""
        return cls("internal", f"{type(error).__name__}: {first_line(error)}")

    @classmethod
    def of(cls, error: Exception) -> "RowError":
        if isinstance(error, RowError):
            return error
        return cls("controls", str(error)) if isinstance(error, UserError) else cls.internal(error)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def first_line(error: BaseException) -> str:
    """A library's message, cut to fit inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
