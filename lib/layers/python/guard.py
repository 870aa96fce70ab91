"""Turns what a Python program does into attempts, and asks writefence's judge about each. It has no rules of its own.

It runs in the namespace that connection.py describes.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _thread as threads
    import os as system
    import sys as python
    from collections.abc import Callable
    from typing import Any

    from connection import ENVIRON, WINDOWS, Connections, Fields, to_bytes, to_text

    Arguments = tuple[Any, ...]

NO_FOLDER = (None, -1, -100, -2)

# For each audit event: the operation, its effect, and the positions of its path, that path's folder, its source and that source's folder.
FILE_EVENTS: "dict[str, Arguments]" = {
    "open": ("open", "open", 0, None),
    "os.remove": ("unlink", "remove", 0, 1),
    "os.rmdir": ("rmdir", "remove", 0, 1),
    "shutil.rmtree": ("rm", "removeTree", 0, 1),
    "os.mkdir": ("mkdir", "mkdir", 0, 2),
    "os.symlink": ("symlink", "create", 1, 2),
    "os.rename": ("rename", "rename", 1, 3, 0, 2),
    "os.link": ("link", "link", 1, 3, 0, 2),
    "os.truncate": ("truncate", "change", 0, None),
    "os.chmod": ("chmod", "change", 0, 2),
    "os.chown": ("chown", "change", 0, 3),
    "os.utime": ("utime", "change", 0, 3),
    "os.chflags": ("chflags", "change", 0, None),
    "os.setxattr": ("setxattr", "change", 0, None),
    "os.removexattr": ("removexattr", "change", 0, None),
    "_winapi.CopyFile2": ("copyfile", "copy", 1, None, 0, None),
    "_winapi.CreateJunction": ("symlink", "create", 1, None),
}

# Under the kernel layer, these are the temp folder and the folders in it that don't count as temp folders, such as the project.
TEMP, *NOT_TEMP = (folder + "/" for folder in ENVIRON["WRITEFENCE_SEEN"].split("\n"))

# The name, the first argument and the keyword arguments of the wrapped call that each thread is in.
calls_by_thread: "dict[int, tuple[str, Any, dict[str, Any]]]" = {}


def describe_caller() -> "Fields":
    fields = [("arg", arg) for arg in getattr(python, "orig_argv", None) or [python.executable, *python.argv]]
    fields += [("env", name + "=" + value) for name, value in system.environ.items()]
    library = (system.__file__ or "").rpartition(system.sep)[0] or "<"
    frame: "Any" = python._getframe()
    while frame and len(fields) < 2000:
        file = frame.f_code.co_filename
        if not file.startswith("<frozen") and "writefence-python.zip" not in file and (not file.startswith(library) or "-packages" in file):
            place = file if file.startswith("<") or is_absolute(file) else system.getcwd() + system.sep + file
            fields.append(("frame", f"at {frame.f_code.co_name} ({place}:{frame.f_lineno or 0}:1)"))
        frame = frame.f_back
    return fields


ask = Connections(describe_caller).ask


def is_absolute(path: str) -> bool:
    return (path[1:2] == ":" or path[:2] in ("\\\\", "//")) if WINDOWS else path.startswith("/")


def path_of_descriptor(fd: int) -> str:
    if python.platform == "darwin":
        fcntl = __import__("fcntl")
        return to_text(fcntl.fcntl(fd, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return f"/proc/{system.getpid()}/fd/{fd}"


def locate(given: "Any", folder: "Any" = None) -> str:
    """Returns a path by which the judge reaches the same place. Links and `..` are left for the judge to follow."""
    if isinstance(given, int):
        return path_of_descriptor(given)
    path = to_text(given)
    if is_absolute(path) or not path:
        return path
    if folder not in NO_FOLDER:
        return path_of_descriptor(folder) + "/" + path
    if WINDOWS and path[0] in "\\/":
        return system.getcwd()[:2] + path
    return (f"/proc/{system.getpid()}/cwd" if python.platform == "linux" else system.getcwd()) + system.sep + path


def is_left_to_kernel(path: "Any", folder: "Any") -> bool:
    """The kernel layer judges every call anyway. Asking first only adds the Python line to a record, and temp files get none."""
    if TEMP == "/" or isinstance(path, int):
        return False
    text = to_text(path)
    if folder not in NO_FOLDER and not is_absolute(text):
        try:
            text = system.readlink(path_of_descriptor(folder)) + "/" + text
        except OSError:
            return False
    return (text + "/").startswith(TEMP) and not (text + "/").startswith(tuple(NOT_TEMP))


def ask_about_path(op: str, effect: str, path: "Any", folder: "Any" = None, **more: str) -> None:
    if "from" in more or not is_left_to_kernel(path, folder):
        requested = str(path) if isinstance(path, int) else path
        ask([("op", op), ("effect", effect), ("path", locate(path, folder)), ("requested", requested), *more.items()])


def is_importing_subprocess() -> bool:
    """On Windows the judge is started with `subprocess`, which can't be used while it is writing its own imports' bytecode."""
    return WINDOWS and "subprocess" in python.modules and not hasattr(python.modules["subprocess"], "Popen")


def on_file_event(event: str, args: "Arguments") -> None:
    op, effect, *positions = FILE_EVENTS[event]
    path, folder, *source = (args[at] if at is not None and at < len(args) else None for at in positions)
    # A descriptor that can be written through was judged when it was opened.
    if path == system.devnull or (isinstance(path, int) and op in ("open", "truncate")) or is_importing_subprocess():
        return
    # A signal's handler may run in the middle of a wrapped call, whose options are not its own.
    _, target, options = calls_by_thread.get(threads.get_ident(), ("", None, {}))
    if options and target is not None and target != path and (isinstance(target, int) or system.fspath(target) != path):
        options = {}
    more = {"flags": str(args[2])} if event == "open" else {"from": locate(*source)} if source else {}
    if effect == "change":
        more["follow"] = "yes" if options.get("follow_symlinks", True) else ""
    if op in ("chmod", "chown"):
        more["sets"] = " ".join(str(value) for value in args[1:-1])
    ask_about_path(op, effect, path, options.get("dir_fd", folder), **more)


def on_socket_event(event: str, connection: "Any", address: "Any") -> None:
    if connection.family == 1 and isinstance(address, (str, bytes)) and address[:1] not in ("", b"", "\0", b"\0"):
        op, effect = ("bind", "create") if event == "socket.bind" else ("connect", "connect")
        ask_about_path(op, effect, address)


def on_request(connection: "Any", data: "Any") -> None:
    """Only the method and the URL without its query go to the judge."""
    words = data[:4096].split(b"\r\n", 1)[0].decode("latin-1").split(" ") if isinstance(data, bytes) else []
    if len(words) != 3 or words[0] != getattr(connection, "_method", None) or getattr(connection.sock, "family", 0) == 1:
        return
    host, port = (connection._tunnel_host, connection._tunnel_port) if connection._tunnel_host else (connection.host, connection.port)
    origin = f"{'https' if connection.default_port == 443 else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    target = words[1].split("?")[0]
    is_direct = not connection._tunnel_host and not target.startswith("http")
    try:
        address = connection.sock.getpeername()[0] if is_direct else ""
    except (AttributeError, OSError):
        address = ""
    ask([("method", words[0]), ("url", target if target.startswith("http") else origin + target), ("address", str(address))])


def on_event(event: str, args: "Arguments") -> None:
    if event in FILE_EVENTS:
        on_file_event(event, args)
    elif event == "sqlite3.connect":
        if args[0] != ":memory:" and not is_left_to_kernel(args[0], None):
            ask([("database", args[0]), ("cwd", locate("."))])
    elif event in ("socket.bind", "socket.connect", "socket.sendto"):
        on_socket_event(event, args[0], args[1])
    elif event in ("os.kill", "os.killpg") and args[1] != 0 and (event == "os.killpg" or args[0] != system.getpid()):
        ask([("op", "kill"), ("effect", "signal"), ("path", str(args[0] if event == "os.kill" else -args[0]))])
    elif event == "os.system" and calls_by_thread.get(threads.get_ident(), ("",))[0] != "system":
        prepare_child("sh", ["sh", "-c", args[0]], None, None)
    elif event == "os.exec" and args[2] is None:
        prepare_child(args[0], args[1], None, None)
    elif event == "subprocess.Popen":
        wrap_subprocess()
    elif event == "http.client.send":
        on_request(args[0], args[1])
    elif event == "writefence.blocked":
        # The pytest plug-in asks what was blocked in one test.
        args[1].extend(value for _, value in ask([("blocked", args[0])]))


def on_call(original: "Callable[..., Any]", args: "Arguments", options: "dict[str, Any]") -> object:
    name, thread = original.__name__, threads.get_ident()
    if name in ("execve", "posix_spawn", "posix_spawnp") and len(args) == 3:
        args = args[:1] + prepare_child(args[0], args[1], None, args[2])
    elif name == "system" and len(args) + len(options) == 1 and (args or "command" in options):
        args = prepare_child("sh", ["sh", "-c", args[0] if args else options.pop("command")], None, None)[0][2:]
    elif name in ("mkfifo", "mknod") and args:
        ask_about_path("mknod", "create", args[0], options.get("dir_fd"))
    outer = calls_by_thread.get(thread)
    calls_by_thread[thread] = name, args[0] if args else None, {"follow_symlinks": False} if name == "lchown" else options
    try:
        return original(*args, **options)
    finally:
        calls_by_thread.pop(thread, None)
        if outer:
            calls_by_thread[thread] = outer


def prepare_child(file: "Any", args: "Any", cwd: "Any", env: "Any") -> "tuple[Any, dict[str, str] | None]":
    """Returns a child's arguments and environment. An `env` of None means this process's own, which is then changed instead."""
    given = {to_text(name): to_text(value) for name, value in (system.environ if env is None else env).items()}
    fields = [("spawn", str(file) if isinstance(file, int) else file), ("cwd", locate(cwd or "."))]
    answer = ask(fields + [("arg", arg) for arg in args] + [("env", name + "=" + value) for name, value in given.items()])
    args = [value for kind, value in answer if kind == "arg"] or args
    changes = dict(value.split("=", 1) for kind, value in answer if kind == "set")
    if env is not None:
        return args, {**given, **changes}
    for name, value in changes.items():
        system.putenv(name, value)
    return args, None


def wrap_subprocess() -> None:
    """The audit event comes just before `subprocess` looks up the function that starts the child."""
    places: "list[tuple[str, str, Any]]" = [
        ("subprocess", "_fork_exec", fence_fork_exec),
        ("_posixsubprocess", "fork_exec", fence_fork_exec),
        ("_winapi", "CreateProcess", fence_create_process),
    ]
    for module, name, fence in places:
        original = getattr(python.modules.get(module), name, None)
        if original is not None:
            if getattr(original, "__func__", None) is not fence:
                setattr(python.modules[module], name, fence.__get__(original))
            return


def fence_fork_exec(original: "Callable[..., Any]", *given: "Any") -> object:
    args, programs, close_fds, kept, cwd, pairs, *rest = given
    args, env = prepare_child(args[0], args, cwd, pairs if pairs is None else dict(pair.split(b"=", 1) for pair in pairs))
    return original(args, programs, close_fds, kept, cwd, env and [to_bytes(name + "=" + value) for name, value in env.items()], *rest)


def fence_create_process(original: "Callable[..., Any]", *given: "Any") -> object:
    line, env, cwd = given[1], given[6], given[7]
    return original(*given[:6], prepare_child("cmd.exe", ["cmd.exe", "/c", line], cwd, env)[1], *given[7:])
