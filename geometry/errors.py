"""The errors that a user is meant to read."""


class TurnscanError(Exception):
    """A failure with a known cause. Its message is one sentence that names the cause and the cure."""


class InputError(TurnscanError):
    """A file or a value that cannot be used."""


class DeviceError(TurnscanError):
    """A sensor, a turntable or its SDK is missing or has stopped answering."""


class ScanError(TurnscanError):
    """The files are sound, but what they show cannot give a right result."""
