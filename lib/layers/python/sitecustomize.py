"""Python imports this module by itself, from PYTHONPATH.

Most Pythons never write, so the work is in guard.py, which is run when it is first needed. By then a test may have mocked anything,
so this file keeps copies of all that the guard uses.
"""

import _thread
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any
    from zipimport import zipimporter

    __loader__: zipimporter


def _copy_of(module: object) -> object:
    copy = type(sys)("copy")
    vars(copy).update(vars(module))
    return copy


def _install(names: "dict[str, Any]", get_code: "Callable[[], Any]") -> None:
    run = exec
    loaded: "dict[str, Any]" = {}

    def guard() -> "dict[str, Any]":
        if not loaded:
            own = {**names}
            for code in get_code():
                run(code, own)
            loaded.update(own)
        return loaded

    def audit(event: str, args: "tuple[Any, ...]") -> None:
        if args[2] & writing if event == "open" else event.startswith(watched) and event not in reading:
            try:
                guard()["on_event"](event, args)
            except OSError as error:
                raise error.with_traceback(None)

    # This wraps a function of `os`. Like a built-in, and unlike a Python function, it binds to no instance. It pickles by its name.
    class Call:
        __module__ = "os"

        def __init__(self, original: "Callable[..., Any]") -> None:
            self.__wrapped__, self.__name__, self.__qualname__ = original, original.__name__, original.__name__

        def __call__(self, *args: object, **options: object) -> object:
            return guard()["on_call"](self.__wrapped__, args, options)

        def __reduce__(self) -> str:
            return self.__name__

    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    watched = ("os.", "shutil.rmtree", "sqlite3.connect", "socket.", "subprocess.", "_winapi.C", "http.client.send", "writefence.")
    reading = {"os.listdir", "os.scandir", "os.putenv", "os.walk", "os.chdir"}
    # The audit events of these functions leave out an argument that matters, or come too late to change it, or don't exist.
    for name in "open chmod chown lchown utime setxattr mkfifo mknod system execve posix_spawn posix_spawnp".split():
        original = getattr(os, name, None)
        if original:
            setattr(os, name, Call(original))
            for support in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
                if original in support:
                    support.add(getattr(os, name))
    sys.addaudithook(audit)


def _keep_compiled(cache: str) -> None:
    """Compiling would add a fifth to each start. The cache serves one version of Python, and another may replace it once a day."""
    import time

    if not os.access(os.path.dirname(cache), os.W_OK) or (os.path.exists(cache) and time.time() - os.stat(cache).st_mtime < 86400):
        return
    import importlib.util
    import marshal
    import zipfile

    draft = f"{cache}-{os.getpid()}"
    with zipfile.ZipFile(draft, "w") as archive:
        for name in "sitecustomize", "writefence_connection", "writefence_guard":
            # The flag 1 tells Python not to compare the code with its source.
            archive.writestr(name + ".pyc", importlib.util.MAGIC_NUMBER + b"\1" + bytes(11) + marshal.dumps(__loader__.get_code(name)))
            archive.writestr(name + ".py", __loader__.get_source(name) or "")
    os.replace(draft, cache)


def _start(entries: "list[str]") -> None:
    is_compiled, unmarshal, compile_source = __file__.endswith(".pyc"), sys.modules["marshal"].loads, compile
    files = [__file__.replace("sitecustomize.", f"writefence_{name}.") for name in ("connection", "guard")]
    sources = [(file, __loader__.get_data(file)) for file in files]
    if not is_compiled:
        try:
            _keep_compiled(entries[0])
        except (OSError, ImportError):
            pass
    needed = "WRITEFENCE_JUDGE WRITEFENCE_RUN WRITEFENCE_TRAIL WRITEFENCE_SEEN NODE_OPTIONS LD_LIBRARY_PATH SYSTEMROOT".split()
    names = {
        "__builtins__": dict(vars(builtins)),
        "system": _copy_of(os),
        "python": _copy_of(sys),
        "threads": _copy_of(_thread),
        "HERE": os.path.dirname(entries[-1]),
        "ENVIRON": {name: os.environ.get(name, "") for name in needed},
    }
    _install(names, lambda: [unmarshal(data[16:]) if is_compiled else compile_source(data, file, "exec") for file, data in sources])


_ours = [entry for entry in sys.path if entry.endswith("writefence-python.zip")]
sys.path[:] = [entry for entry in sys.path if entry not in _ours]
if hasattr(sys, "addaudithook") and "WRITEFENCE_JUDGE" in os.environ:
    _start(_ours)

# Python imports only the first sitecustomize on its path. The project's own comes next.
_own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _own)

# pytest can load the plug-in only if it finds it on the path.
if "writefence_pytest" in " ".join([*sys.argv, os.environ.get("PYTEST_ADDOPTS", ""), os.environ.get("PYTEST_PLUGINS", "")]):
    sys.path.append(_ours[-1])
