"""Turns what a Python program does into attempts, and asks writefence's judge about each. It has no rules of its own.

The judge is a Node process, started at the first question. A message is one line of NAME=HEX fields.
This code may run in the middle of any import, so it imports only what Python has loaded before the program starts.
sitecustomize.py provides HERE, the package's dist folder, and ENVIRON, the judge's variables as they were when the process started.
"""
import _thread, os, sys

NO_FOLDER = (None, -1, -100, -2)

# For each audit event: the operation, its effect, and the positions of its path, that path's folder, its source and that source's folder.
FILE_EVENTS = {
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
}

# The keyword arguments of the wrapped call that each thread is in.
options_by_thread = {}


class Judge:
    def __init__(self):
        self.lock, self.asking, self.owner, self.pipes, self.broken = _thread.allocate_lock(), set(), os.getpid(), [], False

    def ask(self, fields):
        """Gives the answer's fields, and raises the error if the answer is a refusal."""
        if self.owner != os.getpid():
            # After a fork, the parent's judge is not ours to use.
            self.close()
            self.__init__()
        thread = _thread.get_ident()
        if thread in self.asking or self.broken:
            return []
        self.asking.add(thread)
        try:
            with self.lock:
                answer = self.exchange([("thread", str(thread)), *fields])
        finally:
            self.asking.discard(thread)
        named = dict(answer)
        if "errno" in named:
            raise OSError(int(named["errno"]), named["message"], named["path"])
        return answer

    def exchange(self, fields):
        for _ in range(2):
            try:
                if not self.is_open():
                    self.start()
                answer = self.send(fields)
                while answer == [("who", "")]:
                    answer = self.send(describe_caller())
                return answer
            except (OSError, EOFError) as error:
                self.close()
                if isinstance(error, TimeoutError):
                    raise
                failure = error
            except BaseException:
                # An interruption leaves an answer unread.
                self.close()
                raise
        if getattr(failure, "errno", None) in (23, 24):
            raise failure
        self.broken = True
        os.write(2, ("writefence: this Python runs unfenced, since its judge could not be started (%r).\n" % failure).encode())
        return []

    def send(self, fields):
        (to_judge, _), (from_judge, _) = self.pipes
        line = (" ".join(name + "=" + os.fsencode(value).hex() for name, value in fields) + "\n").encode()
        while line:
            line = line[os.write(to_judge, line) :]
        while not line.endswith(b"\n"):
            chunk = os.read(from_judge, 65536)
            if not chunk:
                raise EOFError("the judge has ended")
            line += chunk
        return [(name, os.fsdecode(bytes.fromhex(value))) for name, value in (field.split("=") for field in line.decode().split())]

    def start(self):
        self.close()
        (its_input, to_judge), (from_judge, its_output) = os.pipe(), os.pipe()
        self.pipes = [(fd, os.fstat(fd).st_ino) for fd in (to_judge, from_judge)]
        command = [ENVIRON["WRITEFENCE_JUDGE"], os.path.join(HERE, "writefence-judge.cjs"), str(os.getpid())]
        # Under its own name, NODE_OPTIONS would load the hook and the user's preloads into the judge.
        env = {name.replace("NODE_OPTIONS", "WRITEFENCE_NODE_OPTIONS"): value for name, value in ENVIRON.items() if value}
        try:
            if os.name == "nt":
                import subprocess

                self.process = subprocess.Popen(command, stdin=its_input, stdout=its_output, stderr=subprocess.DEVNULL, env=env)
            else:
                # The shell ends at once, so the judge is no child that the program could wait for.
                actions = [(os.POSIX_SPAWN_DUP2, its_output, 1), (os.POSIX_SPAWN_DUP2, its_input, 0)]
                script = 'trap "" INT HUP; exec 3<&0; "$@" <&3 3<&- 2>/dev/null &'
                os.waitpid(sys.modules["posix"].posix_spawn("/bin/sh", ["sh", "-c", script, "sh"] + command, env, file_actions=actions), 0)
        except ChildProcessError:
            pass
        finally:
            os.close(its_input)
            os.close(its_output)

    def own_pipes(self):
        """A daemon may have closed all its descriptors, and opened other files under the same numbers."""
        found = []
        for fd, inode in self.pipes:
            try:
                found += [fd] if os.fstat(fd).st_ino == inode else []
            except OSError:
                pass
        return found

    def is_open(self):
        return len(self.own_pipes()) == 2

    def close(self):
        for fd in self.own_pipes():
            os.close(fd)
        self.pipes = []


judge = Judge()


def describe_caller():
    fields = [("arg", arg) for arg in getattr(sys, "orig_argv", None) or [sys.executable] + sys.argv]
    fields += [("env", name + "=" + value) for name, value in os.environ.items()]
    library = os.path.dirname(os.__file__)
    frame = sys._getframe()
    while frame and len(fields) < 2000:
        file = frame.f_code.co_filename
        if not file.startswith("<frozen") and "writefence-python.zip" not in file and (not file.startswith(library) or "-packages" in file):
            place = file if file.startswith("<") else os.path.abspath(file)
            fields.append(("frame", "at %s (%s:%d:1)" % (frame.f_code.co_name, place, frame.f_lineno or 0)))
        frame = frame.f_back
    return fields


def path_of_descriptor(fd):
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(fd, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return "/proc/%d/fd/%d" % (os.getpid(), fd)


def locate(path, folder=None):
    """A path by which the judge reaches the same place. Links and `..` are left for it to follow."""
    if isinstance(path, int):
        return path_of_descriptor(path)
    path = os.fsdecode(path)
    if os.path.isabs(path) or not path:
        return path
    if folder not in NO_FOLDER:
        return os.path.join(path_of_descriptor(folder), path)
    return os.path.join("/proc/%d/cwd" % os.getpid() if sys.platform == "linux" else os.getcwd(), path)


def attempt(op, effect, path, folder=None, **more):
    fields = dict(op=op, effect=effect, path=locate(path, folder), requested=str(path) if isinstance(path, int) else path, **more)
    judge.ask(fields.items())


def on_file_event(event, args):
    op, effect, *positions = FILE_EVENTS[event]
    path, folder, *source = (args[at] if at is not None and at < len(args) else None for at in positions)
    options = options_by_thread.get(_thread.get_ident(), {})
    # A descriptor that can be written through was judged when it was opened.
    if path == os.devnull or (isinstance(path, int) and op in ("open", "truncate")):
        return
    more = {"flags": str(args[2])} if event == "open" else {"from": locate(*source)} if source else {}
    if effect == "change":
        more["follow"] = "yes" if options.get("follow_symlinks", True) else ""
    attempt(op, effect, path, options.get("dir_fd", folder), **more)


def on_event(event, args):
    if event in FILE_EVENTS:
        on_file_event(event, args)
    elif event == "sqlite3.connect":
        judge.ask([("database", args[0]), ("cwd", locate("."))])
    elif event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = args[1]
        if args[0].family == 1 and isinstance(address, (str, bytes)) and address[:1] not in ("", b"", "\0", b"\0"):
            attempt(*(("bind", "create") if event == "socket.bind" else ("connect", "connect")), address)
    elif event in ("os.kill", "os.killpg") and args[1] != 0 and (event == "os.killpg" or args[0] != os.getpid()):
        judge.ask(dict(op="kill", effect="signal", path=str(args[0] if event == "os.kill" else -args[0])).items())
    elif event == "os.system" and _thread.get_ident() not in options_by_thread:
        prepare_child("sh", ["sh", "-c", args[0]], None, None)
    elif event == "os.exec" and args[2] is None:
        prepare_child(args[0], args[1], None, None)
    elif event == "subprocess.Popen":
        wrap_subprocess()


def on_call(original, args, options):
    name, thread = original.__name__, _thread.get_ident()
    if name in ("execve", "posix_spawn", "posix_spawnp") and len(args) == 3:
        args = args[:1] + prepare_child(args[0], args[1], None, args[2])
    elif name == "system" and len(args) + len(options) == 1 and (args or "command" in options):
        args = prepare_child("sh", ["sh", "-c", args[0] if args else options.pop("command")], None, None)[0][2:]
    elif name in ("mkfifo", "mknod") and args:
        attempt("mknod", "create", args[0], options.get("dir_fd"))
    options_by_thread[thread] = {"follow_symlinks": False} if name == "lchown" else options
    try:
        return original(*args, **options)
    finally:
        options_by_thread.pop(thread, None)


def prepare_child(file, args, cwd, env):
    """Gives a child's arguments and environment. If it inherits this process's own, which `env` of None means, that one is changed instead."""
    given = {os.fsdecode(name): os.fsdecode(value) for name, value in (os.environ if env is None else env).items()}
    fields = [("spawn", str(file) if isinstance(file, int) else file), ("cwd", locate(cwd or "."))]
    fields += [("arg", arg) for arg in args] + [("env", name + "=" + value) for name, value in given.items()]
    answer = judge.ask(fields)
    args = [value for kind, value in answer if kind == "arg"] or args
    changes = dict(value.split("=", 1) for kind, value in answer if kind == "set")
    if env is not None:
        return args, {**given, **changes}
    for name, value in changes.items():
        os.putenv(name, value)
    return args, None


def wrap_subprocess():
    """The audit event comes just before `subprocess` looks up the function that starts the child."""
    subprocess = sys.modules["subprocess"]
    for owner, name, fence in (
        (subprocess, "_fork_exec", fence_fork_exec),
        (sys.modules.get("_posixsubprocess"), "fork_exec", fence_fork_exec),
        (sys.modules.get("_winapi"), "CreateProcess", fence_create_process),
    ):
        original = getattr(owner, name, None)
        if original is not None:
            if getattr(original, "__func__", None) is not fence:
                setattr(owner, name, fence.__get__(original))
            return


def fence_fork_exec(original, args, programs, close_fds, kept, cwd, pairs, *rest):
    args, env = prepare_child(args[0], args, cwd, pairs if pairs is None else dict(pair.split(b"=", 1) for pair in pairs))
    pairs = env and [os.fsencode(name + "=" + value) for name, value in env.items()]
    return original(args, programs, close_fds, kept, cwd, pairs, *rest)


def fence_create_process(original, program, line, process_attributes, thread_attributes, inherit, flags, env, cwd, *rest):
    _, env = prepare_child("cmd.exe", ["cmd.exe", "/c", line], cwd, env)
    return original(program, line, process_attributes, thread_attributes, inherit, flags, env, cwd, *rest)
