"""What lumet raises, and what it warns with."""


class Error(Exception):
    """Any fault that lumet reports."""


class ScriptError(Error, RuntimeError):
    """A script failed to load, or one of its hooks raised. The message has its line."""


class InputError(Error, ValueError):
    """The data, or the name or options of a metric, are wrong."""


class FileError(Error, OSError):
    """A script or a saved state is missing, damaged, or of another metric."""


class LimitError(Error, RuntimeError):
    """A hook ran out of time or memory."""


class GateError(Error, AssertionError):
    """A requirement is not met, or a baseline is better. `result` is what was found."""

    result: object = None


class ScriptWarning(UserWarning):
    """A warning from a script, or about one."""


class LoweringWarning(UserWarning):
    """A script runs on the host, though its tensors are on a device or in a compiled graph."""


_BY_STATUS = {3: ScriptError, 4: LimitError, 5: FileError, 7: LimitError}  # see lumet_status


def error_for(status: int, message: bytes) -> Error:
    error: Error = _BY_STATUS.get(status, InputError)(message.decode(errors="replace"))
    return error
