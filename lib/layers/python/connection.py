"""The guard's connection to writefence's judge, a Node process that is started at the first question.

A message is one line of NAME=HEX fields. This file and guard.py run in one namespace, in the middle of any import or any mock, so
they import nothing. sitecustomize.py gives them copies of os, sys and _thread as they were at the start, under the names below.
HERE is the package's dist folder, and ENVIRON holds the judge's variables.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _thread as threads
    import os as system
    import sys as python
    from collections.abc import Callable
    from typing import Any

    Fields = list[tuple[str, Any]]
    HERE = ""
    ENVIRON: dict[str, str] = {}

WINDOWS = system.name == "nt"
OUT_OF_DESCRIPTORS = (23, 24)


def to_text(path: "Any") -> str:
    value = system.fspath(path)
    return value if isinstance(value, str) else str(value, python.getfilesystemencoding(), python.getfilesystemencodeerrors())


def to_bytes(path: "Any") -> bytes:
    return to_text(path).encode(python.getfilesystemencoding(), python.getfilesystemencodeerrors())


def above_standard(fd: int) -> int:
    """If the program has closed its stdout or stderr, a new pipe gets that number, and would be sent what the program prints."""
    if fd > 2:
        return fd
    higher = above_standard(system.dup(fd))
    system.close(fd)
    return higher


def warn_unfenced(failure: BaseException) -> None:
    """Warns in the run's journal, since a test may swallow stderr. The run's folder ends the address in NODE_OPTIONS."""
    message = f"a Python ran unfenced, since its judge could not be started ({type(failure).__name__})"
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
    try:
        run, _, _, encoded = ENVIRON["NODE_OPTIONS"].split("writefence~")[1].split("/")[0].split(".")
        bits = "".join(f"{letters.index(letter):06b}" for letter in encoded)
        folder = bytes(int(bits[at : at + 8], 2) for at in range(0, len(bits) - 7, 8))
        fd = system.open(folder + b"/journal.ndjson", system.O_WRONLY | system.O_APPEND)
        fields = f'"v":1,"run":"{run}","pid":{system.getpid()},"event":"notice","action":"logged","layer":"hook"'
        system.write(fd, f'{{"level":40,{fields},"msg":"{message}"}}\n'.encode())
        system.close(fd)
    except (OSError, ValueError, IndexError):
        try:
            system.write(2, f"writefence: {message}.\n".encode())
        except OSError:
            pass


class Connection:
    def __init__(self) -> None:
        self.lock = threads.allocate_lock()
        self.pipes: "list[tuple[int, int]]" = []
        self.is_broken = False
        # The threads that are waiting for an answer, and the one that is starting the judge.
        self.asking: "set[int]" = set()
        self.starting: "int | None" = None

    def exchange(self, fields: "Fields", describe_caller: "Callable[[], Fields]") -> "Fields":
        for _ in range(2):
            try:
                if len(self.own_pipes()) < 2:
                    self.start()
                answer = self.send(fields)
                while answer == [("who", "")]:
                    answer = self.send(describe_caller())
                return answer
            except (OSError, EOFError) as error:
                self.close()
                # These come from a signal's handler, and are meant for the program.
                if isinstance(error, TimeoutError) or "writefence" in str(error):
                    raise
                failure = error
            except BaseException:
                # An interruption leaves an answer unread, so the connection can't be used again.
                self.close()
                raise
        if getattr(failure, "errno", None) in OUT_OF_DESCRIPTORS:
            raise failure
        self.is_broken = True
        warn_unfenced(failure)
        return []

    def send(self, fields: "Fields") -> "Fields":
        (to_judge, _), (from_judge, _) = self.pipes
        line = (" ".join(name + "=" + to_bytes(value).hex() for name, value in fields) + "\n").encode()
        while line:
            line = line[system.write(to_judge, line) :]
        while not line.endswith(b"\n"):
            chunk = system.read(from_judge, 65536)
            if not chunk:
                raise EOFError("the judge has ended")
            line += chunk
        return [(name, to_text(bytes.fromhex(value))) for name, value in (field.split("=") for field in line.decode().split())]

    def start(self) -> None:
        self.close()
        its_input, to_judge, from_judge, its_output = (above_standard(fd) for fd in system.pipe() + system.pipe())
        self.pipes = [(fd, system.fstat(fd).st_ino) for fd in (to_judge, from_judge)]
        command = [ENVIRON["WRITEFENCE_JUDGE"], HERE + system.sep + "writefence-judge.cjs", str(system.getpid())]
        # Under its own name, NODE_OPTIONS would load the hook and the user's preloads into the judge.
        env = {name.replace("NODE_OPTIONS", "WRITEFENCE_NODE_OPTIONS"): value for name, value in ENVIRON.items() if value}
        try:
            if WINDOWS:
                self.starting = threads.get_ident()
                subprocess = __import__("subprocess")
                self.process = subprocess.Popen(command, stdin=its_input, stdout=its_output, stderr=subprocess.DEVNULL, env=env)
            else:
                # The shell ends at once, so the judge is no child that the program could wait for.
                actions = [(system.POSIX_SPAWN_DUP2, its_output, 1), (system.POSIX_SPAWN_DUP2, its_input, 0)]
                script = 'trap "" INT HUP; exec 3<&0; "$@" <&3 3<&- 2>/dev/null &'
                system.waitpid(system.posix_spawn("/bin/sh", ["sh", "-c", script, "sh", *command], env, file_actions=actions), 0)
        except ChildProcessError:
            pass
        finally:
            self.starting = None
            system.close(its_input)
            system.close(its_output)

    def own_pipes(self) -> "list[int]":
        """A daemon may have closed all its descriptors, and opened other files under the same numbers."""
        found = []
        for fd, inode in self.pipes:
            try:
                found += [fd] if system.fstat(fd).st_ino == inode else []
            except OSError:
                pass
        return found

    def close(self) -> None:
        for fd in self.own_pipes():
            system.close(fd)
        self.pipes = []


class Connections:
    """A signal's handler or a finalizer may write while its thread waits for an answer. Its question goes to a second judge."""

    def __init__(self, describe_caller: "Callable[[], Fields]") -> None:
        self.describe_caller = describe_caller
        self.owner, self.all = system.getpid(), [Connection()]

    def ask(self, fields: "Fields") -> "Fields":
        """Returns the answer's fields, or raises the error if the answer is a refusal."""
        if self.owner != system.getpid():
            # A forked child must not use its parent's judges.
            for inherited in self.all:
                inherited.close()
            self.owner, self.all = system.getpid(), [Connection()]
        thread = threads.get_ident()
        if any(one.is_broken or one.starting == thread for one in self.all):
            return []
        if all(thread in one.asking for one in self.all):
            self.all.append(Connection())
        connection = next(one for one in self.all if thread not in one.asking)
        connection.asking.add(thread)
        try:
            with connection.lock:
                answer = connection.exchange([("thread", str(thread)), *fields], self.describe_caller)
        finally:
            connection.asking.discard(thread)
        by_name = dict(answer)
        if "errno" in by_name:
            raise OSError(int(by_name["errno"]), by_name["message"], by_name["path"])
        return answer
