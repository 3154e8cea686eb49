"""What softrhi raises. Each class is also the built-in exception that a Python user expects."""


class Error(Exception):
    """The base of everything that softrhi raises for bad input."""


class ValidationError(Error, ValueError):
    """An argument has a value that the call cannot accept."""


class ArgumentTypeError(Error, TypeError):
    """An argument is the wrong kind of object, or an array has the wrong dtype."""


class ParseError(Error, ValueError):
    """Render-state text or a model file is malformed."""


class ShaderError(Error, ValueError):
    """A shader cannot be compiled, or ran past its loop budget."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """The machine has too little memory for the call. The device still works."""
